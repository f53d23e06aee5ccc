"""Read documents from files, folders and standard input, one at a time."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

from annotary.document import MAX_CHARACTERS, Document
from annotary.errors import InputError
from annotary.formats.columns import looks_like_columns, read_columns
from annotary.formats.jsonl import first_record, read_jsonl
from annotary.formats.records import find_key
from annotary.formats.source import STDIN, Lines, Options, open_lines
from annotary.formats.tables import read_table

log = logging.getLogger(__name__)

Source = str | PathLike[str] | Iterable[Document]


def _read_text(lines: Lines, options: Options) -> Iterator[Document]:
    yield Document(lines.whole(MAX_CHARACTERS), lines.name)


READERS: dict[str, Callable[[Lines, Options], Iterator[Document]]] = {
    "text": _read_text,
    "jsonl": read_jsonl,
    "csv": partial(read_table, usual=","),
    "tsv": partial(read_table, usual="\t"),
    "conll": read_columns,
}
EXTENSIONS = {
    extension: name
    for name, extensions in {
        "text": ".txt .text .md",
        "jsonl": ".jsonl .ndjson .json",
        "csv": ".csv",
        "tsv": ".tsv .tab",
        "conll": ".conll .bio .iob .iob1 .iob2 .bioes .bmes",
    }.items()
    for extension in extensions.split()
}
_NOT_TEXT = {".pdf", ".doc", ".docx", ".odt", ".rtf", ".xls", ".xlsx", ".parquet", ".gz", ".zip"}


def read(
    path: str | PathLike[str],
    *,
    format: str | None = None,
    text_column: str = "text",
    id_column: str | None = None,
    label_map: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
) -> Iterator[Document]:
    """The documents of a file, of a folder's files, or of standard input (`-`), lazily.

    `format` is text, jsonl, csv, tsv or conll; by default the extension and the first lines tell.
    `label_map` renames labels.
    """
    documents = read_with(Path(path), Options(text_column, id_column), format, encoding)
    return relabel(documents, label_map or {})


def read_with(
    path: Path, options: Options, format: str | None, encoding: str
) -> Iterator[Document]:
    if format is not None and (format := format.lower()) not in READERS:
        raise InputError(f'There is no input format "{format}". Choose from {", ".join(READERS)}.')
    for file in files_in(path):
        if file.suffix.lower() in _NOT_TEXT and not format:
            raise InputError(f"{file} is not a text file. Save it as text, CSV or JSON Lines.")
        with open_lines(file, encoding) as lines:
            yield from READERS[format or _detect(file, lines, options)](lines, options)


def files_in(path: Path, quiet: bool = False) -> list[Path]:
    """A folder stands for the visible files under it that have a known extension, by name."""
    if str(path) == STDIN or not path.is_dir():
        return [path]
    visible = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file() and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    known = [file for file in visible if file.suffix.lower() in EXTENSIONS]
    if not known:
        raise InputError(
            f"{path} has no file that ends in {', '.join(EXTENSIONS)}. Name the files themselves."
        )
    if not quiet and (skipped := sorted(set(visible) - set(known))):
        log.warning("Skipping files of other kinds (%d), such as %s.", len(skipped), skipped[0])
    return known


def _detect(file: Path, lines: Lines, options: Options) -> str:
    format = EXTENSIONS.get(file.suffix.lower(), "text")
    if format == "text":
        record = first_record(lines)
        if record and (
            file.suffix.lower() not in EXTENSIONS or find_key(record, options.text_column)
        ):
            return "jsonl"
    has_header = format == "tsv" and find_key(lines.first().split("\t"), options.text_column)
    if format in {"text", "tsv"} and not has_header and looks_like_columns(lines.head()):
        return "conll"
    return format


def relabel(documents: Iterable[Document], names: Mapping[str, str]) -> Iterator[Document]:
    for document in documents:
        if any(span.label in names for span in document.spans):
            spans = tuple(replace(s, label=names.get(s.label, s.label)) for s in document.spans)
            document = replace(document, spans=spans)
        yield document


def documents_of(source: Source) -> Iterator[Document]:
    for document in read(source) if isinstance(source, str | PathLike) else source:
        if not isinstance(document, Document):
            raise InputError(
                f"Expected a file's path or Documents, and got a {type(document).__name__}. "
                "Load a file with annotary.read."
            )
        yield document


def labelled(source: Source, layer: str, name: str | None = None) -> list[Document]:
    """The documents that have this layer. One that was never annotated is no evidence of none."""
    name = name or (str(source) if isinstance(source, str | PathLike) else "The labelled data")
    documents = list(documents_of(source))
    kept = [document for document in documents if layer in document.annotated]
    if not kept:
        raise InputError(
            f"{name} holds no annotated {layer}. Give CoNLL columns, or JSON Lines such as "
            '{"text": "Ada left.", "entities": [{"text": "Ada", "label": "person"}]}.'
        )
    if left := len(documents) - len(kept):
        log.warning("%s: leaving out documents with no annotated %s (%d).", name, layer, left)
    return kept
