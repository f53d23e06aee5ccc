"""Write documents as they come. A file is replaced only by a complete one."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TextIO

from rich.console import Console

from annotary.document import Document
from annotary.errors import InputError
from annotary.formats.columns import write_columns
from annotary.formats.native import to_line
from annotary.formats.reader import EXTENSIONS, documents_of
from annotary.formats.source import STDIN
from annotary.formats.terminal import Painter

log = logging.getLogger(__name__)

FORMATS = ("jsonl", "conll", "terminal")


def write(
    documents: Iterable[Document], path: str | PathLike[str], *, format: str | None = None
) -> None:
    """Write to a file, or to standard output (`-`), as jsonl, conll or terminal.

    The format follows the extension. Until the last document, the file is `PATH.partial`.
    """
    path = Path(path)
    format = output_format(path, format)
    with _output(path) as stream:
        documents = documents_of(documents)
        if format == "terminal":
            console, painter = Console(file=stream, soft_wrap=True), Painter()
            for document in documents:
                console.print(painter.paint(document))
            return
        for text in write_columns(documents) if format == "conll" else map(to_line, documents):
            stream.write(text)
            stream.flush()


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
            f"There is no output format {what}. Name the file .jsonl or .conll, or give --to "
            f"with one of {', '.join(FORMATS)}."
        )
    return chosen


@contextmanager
def _output(path: Path) -> Iterator[TextIO]:
    if str(path) == STDIN:
        yield sys.stdout
        return
    # A device or a pipe cannot be replaced, and a link must stay a link.
    direct = path.exists() and not path.is_file()
    target = path if direct else path.resolve()
    partial = path if direct else target.with_name(target.name + ".partial")
    try:
        stream = partial.open("w", encoding="utf-8", newline="")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Check the path.") from None
    try:
        with stream:
            yield stream
    except BaseException:
        if not direct and partial.stat().st_size:
            log.warning("The documents finished so far are in %s.", partial)
        elif not direct:
            partial.unlink()
        raise
    if not direct:
        if target.exists():
            partial.chmod(target.stat().st_mode)
        partial.replace(target)
