"""Take the text out of PDF, DOCX and HTML files, and the rows out of XLSX files."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date, datetime, time, timedelta
from itertools import accumulate, chain, islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from annotary.document import MAX_CHARACTERS, Document
from annotary.errors import InputError
from annotary.extras import require
from annotary.formats.answers import spell
from annotary.formats.records import first_key, from_record, missing, text_names
from annotary.formats.source import MAX_LINE, Lines, Options, name_of
from annotary.formats.tables import MAX_TITLE_LINES, names_in, record_of

log = logging.getLogger(__name__)

MAX_UNPACKED = 1_000_000_000

_BETWEEN_PAGES = "\n\n"
_INLINE = "a abbr b bdi cite code em font i ins mark s small span strong sub u wbr".split()
_ESCAPED = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")


def read_html(lines: Lines, options: Options) -> Iterator[Document]:
    require("documents", "HTML", "html_text")
    yield Document(_text_in(lines.whole(MAX_LINE)), lines.name)


def read_docx(path: Path, options: Options) -> Iterator[Document]:
    """By way of HTML, which has the tables, text boxes and footnotes too."""
    require("documents", "DOCX", "mammoth", "html_text")
    import mammoth

    with _opening(path, "DOCX"):
        _check_size(path)
        with path.open("rb") as file:
            page = mammoth.convert_to_html(file, convert_image=lambda _: []).value
    yield Document(_text_in(page), name_of(path))


def read_pdf(path: Path, options: Options) -> Iterator[Document]:
    require("documents", "PDF", "pypdf")
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.ERROR)
    texts: list[str] = []
    with _opening(path, "PDF"), PdfReader(path) as file:
        size = 0
        for page in file.pages:
            texts.append(page.extract_text().encode(errors="replace").decode())
            if (size := size + len(texts[-1])) > MAX_CHARACTERS:
                raise InputError(f"{path} has more than {MAX_CHARACTERS:,} characters. Split it.")
    if len(blank := [n for n, x in enumerate(texts, 1) if not x.strip()]) == len(texts):
        raise InputError(
            f"{path} holds no text; it is probably scanned. Run OCR on it first, as with ocrmypdf."
        )
    if blank:
        listed = ", ".join(map(str, blank[:20])) + "…" * (len(blank) > 20)
        log.warning("%s has no text on page %s. A scanned page needs OCR first.", path, listed)
    starts = accumulate((len(text + _BETWEEN_PAGES) for text in texts[:-1]), initial=0)
    yield Document(_BETWEEN_PAGES.join(texts), name_of(path), pages=tuple(starts))


def read_xlsx(path: Path, options: Options) -> Iterator[Document]:
    """Every visible sheet that has the text's column. A formula gives its last value."""
    require("xlsx", "XLSX", "openpyxl")
    from openpyxl import load_workbook

    position, seen, skipped = 0, list[str](), []
    with _opening(path, "XLSX"):
        _check_size(path)
    with path.open("rb") as file:
        with _opening(path, "XLSX"), warnings.catch_warnings(action="ignore"):
            book = load_workbook(file, read_only=True, data_only=True)
        with closing(book):
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            for sheet in sheets:
                head = list(islice(rows := _rows(path, sheet), MAX_TITLE_LINES))
                if (at := _header_in(head, options)) is None:
                    widest = max((cells for _, cells in head), key=_filled, default=[])
                    seen += [spell(cell) for cell in widest if cell != ""]
                    skipped += [sheet.title] * bool(head)
                    continue
                where = f'{path}, sheet "{sheet.title}"'
                names = names_in(list(map(spell, head[at][1])), where, head[at][0], options)
                for number, cells in chain(head[at + 1 :], rows):
                    position += 1
                    id = f"{Path(name_of(path)).name}:{position}"
                    try:
                        yield _document(names, cells, options, id)
                    except InputError as error:
                        raise InputError(f"{where}, row {number}: {error}") from None
    if skipped and not position:
        raise InputError(f"{path} {missing('column', options.text_column, seen, '--text-column')}")
    if skipped:
        log.warning("%s: skipping sheets with no column of texts (%s).", path, ", ".join(skipped))


def _rows(path: Path, sheet: Any) -> Iterator[tuple[int, list[Any]]]:
    sheet.reset_dimensions()  # Some programs store a wrong size.
    with _opening(path, "XLSX"):
        for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
            if _filled(cells := list(map(_value, row))):
                yield number, cells


def _value(cell: Any) -> Any:
    if isinstance(cell, str):
        return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), cell)
    if isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()
    return "" if cell is None else str(cell) if isinstance(cell, date | time | timedelta) else cell


def _filled(cells: list[Any]) -> int:
    return sum(bool(str(cell).strip()) for cell in cells)


def _header_in(head: list[tuple[int, list[Any]]], options: Options) -> int | None:
    rows = [[str(cell).strip().casefold() for cell in cells] for _, cells in head]
    names = (name.strip().casefold() for name in text_names(options))
    return next((at for name in names for at, cells in enumerate(rows) if name in cells), None)


def _document(names: list[str], cells: list[Any], options: Options, id: str) -> Document:
    more = [f"column {number}" for number in range(len(names) + 1, len(cells) + 1)]
    record = record_of(names + more, cells)
    if key := first_key(record, text_names(options)):
        record[key] = str(record[key])
    return from_record(record, options, id, "column")


def _text_in(page: str) -> str:
    """html-text puts a space at every tag, which would split a word that is partly bold."""
    import html_text
    from lxml.etree import strip_tags

    strip_tags(tree := html_text.parse_html(page), *_INLINE)
    return str(html_text.extract_text(tree))


def _check_size(path: Path) -> None:
    with ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
            raise InputError(f"{path} unpacks to more than {MAX_UNPACKED:,} bytes. Split it.")


@contextmanager
def _opening(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # On a damaged file, these libraries raise errors of any kind.
        why = getattr(error, "strerror", None) or error
        raise InputError(
            f"{path} cannot be read as {kind} ({why}). Check the path, or save it again with no "
            "password."
        ) from None
