"""JSON Lines, or one JSON array, of native records and users' own."""

from collections.abc import Iterator
from typing import Any

from pydantic_core import from_json

from annotary.document import Document
from annotary.errors import InputError
from annotary.formats import native, records
from annotary.formats.source import MAX_LINE, Lines, Options


def first_record(lines: Lines) -> dict[str, Any] | None:
    try:
        record = from_json(lines.first())
    except ValueError:
        return None
    return record if isinstance(record, dict) else None


def read_jsonl(lines: Lines, options: Options) -> Iterator[Document]:
    if (first := lines.first().strip()) == "{" or first.startswith("["):
        yield from _read_whole(lines, options)
        return
    filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    for position, (number, line) in enumerate(filled, 1):
        with lines.at(number):
            try:
                record = from_json(line)
            except ValueError as error:
                why = str(error).split(" at line ")[0]
                raise InputError(
                    f"This is not JSON ({why}). Put one whole object on a line."
                ) from None
            document = _document(record, options, lines.default_id(position))
        yield document


def _read_whole(lines: Lines, options: Options) -> Iterator[Document]:
    text = lines.whole(MAX_LINE)
    try:
        value = from_json(text)
    except ValueError as error:
        raise InputError(
            f"{lines.name} is not JSON ({error}). Give one array of objects, or an object a line."
        ) from None
    for position, record in enumerate(value if isinstance(value, list) else [value], 1):
        try:
            document = _document(record, options, lines.default_id(position))
        except InputError as error:
            raise InputError(f"{lines.name}, record {position}: {error}") from None
        yield document


def _document(record: Any, options: Options, default_id: str) -> Document:
    if not isinstance(record, dict):
        raise InputError('A record must be an object, such as {"text": "Ada moved to Oslo."}.')
    if "annotary" in record:
        return native.from_record({"id": default_id} | record)
    return records.from_record(record, options, default_id)
