"""Write documents as they come. A file is replaced only by a complete one."""

import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TextIO

from rich.console import Console

from annotary.document import Document
from annotary.errors import InputError
from annotary.formats.columns import write_columns
from annotary.formats.native import to_line
from annotary.formats.parquet import require_pyarrow, write_parquet
from annotary.formats.reader import EXTENSIONS, documents_of
from annotary.formats.source import STDIN
from annotary.formats.terminal import Painter
from annotary.formats.treebanks.brackets_writer import write_brackets
from annotary.formats.treebanks.numbered_writer import write_numbered
from annotary.formats.treebanks.tagged import write_tagged
from annotary.spanset import PREDICATE

log = logging.getLogger(__name__)

_Write = Callable[[Iterable[Document]], Iterator[str]]
_SYNTAX = "pos", "dependencies"
_WRITERS: dict[str, tuple[_Write, tuple[str, ...]]] = {
    "conll": (write_columns, ("entities",)),
    "tagged": (write_tagged, ("pos",)),
    "conllu": (partial(write_numbered, layout="conllu"), _SYNTAX),
    **{x: (partial(write_numbered, layout=x), (*_SYNTAX, "roles")) for x in ("up", "conll2009")},
    **{x: (partial(write_brackets, layout=x), ("roles",)) for x in ("conll2005", "props")},
    "propbank": (partial(write_brackets, layout="propbank"), ("pos", "roles")),
    "conll2012": (partial(write_brackets, layout="conll2012"), ("pos", "roles", "entities")),
}
"""Each column layout's writer, and the layers that it holds."""
FORMATS = ("jsonl", "parquet", "terminal", *_WRITERS)


def write(
    documents: Iterable[Document], path: str | PathLike[str], *, format: str | None = None
) -> None:
    """Write to a file, or to standard output (`-`).

    The format follows the extension and, among column layouts, the first document. Until the last
    document, the file is `PATH.partial`.
    """
    path = Path(path)
    chosen = output_format(path, format)
    documents = documents_of(documents)
    if chosen == "parquet":
        with _replacing(path) as unfinished:
            write_parquet(documents, unfinished)
        return
    with _output(path) as stream:
        if chosen == "terminal":
            console, painter = Console(file=stream, soft_wrap=True), Painter()
            for document in documents:
                console.print(painter.paint(document))
            return
        texts: Iterable[str] = map(to_line, documents)
        if chosen != "jsonl" and (first := next(documents, None)):
            chosen = chosen if format else _layout_for(first, chosen)
            texts = _WRITERS[chosen][0](_warning_of_loss(chain([first], documents), chosen))
        for text in texts:
            _write_whole(stream, text)


def _write_whole(stream: TextIO, text: str) -> None:
    """What a full disk lets through of a document is taken back."""
    if stream is sys.stdout or not stream.seekable():
        stream.write(text)
        stream.flush()
        return
    data, written = text.encode(), 0
    try:
        while written < len(data):
            written += os.write(stream.fileno(), data[written:])
    except BaseException:
        with suppress(OSError):
            os.ftruncate(stream.fileno(), os.lseek(stream.fileno(), -written, os.SEEK_CUR))
        raise


def _layout_for(document: Document, family: str) -> str:
    """The layout that the document came in, or else the plainest that holds its layers."""
    fields = {name for word in document.words for name in word.fields}
    layers = set(document.annotated)
    if family == "conllu":
        arguments = [span for span in document.spans_in("roles") if span.label != PREDICATE]
        heads = "roles" in layers and all(span.word is not None for span in arguments)
        return "up" if heads else family
    if family != "conll":
        return family
    if "plemma" in fields:
        return "conll2009"
    if "roles" in layers:
        named = "propbank" if "document" in fields or "pos" in layers else "conll2005"
        return "conll2012" if "entities" in layers else named
    if "entities" in layers:
        return family
    return "conllu" if "dependencies" in layers else "tagged" if "pos" in layers else family


def _warning_of_loss(documents: Iterable[Document], format: str) -> Iterator[Document]:
    known = set(_WRITERS[format][1])
    for document in documents:
        if lost := [layer for layer in document.annotated if layer not in known]:
            log.warning("The %s format cannot hold %s. JSONL holds all.", format, ", ".join(lost))
            known.update(lost)
        yield document


def output_format(path: Path, format: str | None) -> str:
    if format is None and str(path) == STDIN:
        return "terminal" if sys.stdout.isatty() else "jsonl"
    chosen = (
        format.lower()
        if format
        else EXTENSIONS.get(path.suffix.lower())
        if path.suffix
        else "jsonl"
    )
    if chosen not in FORMATS:
        what = f'"{format}"' if format else f"for {path}"
        raise InputError(
            f"There is no output format {what}. Name the file .jsonl, .conll or .conllu, or give "
            f"--to with one of {', '.join(FORMATS)}."
        )
    if chosen == "parquet":
        require_pyarrow()
        if str(path) == STDIN:
            raise InputError("Parquet cannot go to standard output. Name a file with -o.")
    return chosen


@contextmanager
def _output(path: Path) -> Iterator[TextIO]:
    if str(path) == STDIN:
        yield sys.stdout
        return
    with _replacing(path) as unfinished, unfinished.open("w", encoding="utf-8", newline="") as file:
        yield file


def unfinished_path(path: Path) -> Path:
    """A device or a pipe cannot be replaced, and a link must stay a link."""
    if path.exists() and not path.is_file():
        return path
    return path.resolve().with_name(path.resolve().name + ".partial")


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    if (unfinished := unfinished_path(path)) == path and not path.is_dir():
        yield path
        return
    try:
        unfinished.write_bytes(b"")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Check the path.") from None
    try:
        yield unfinished
    except BaseException:
        if unfinished.stat().st_size:
            log.warning("The documents finished so far are in %s.", unfinished)
        else:
            unfinished.unlink()
        raise
    if path.exists():
        unfinished.chmod(path.stat().st_mode)
    unfinished.replace(path.resolve())
