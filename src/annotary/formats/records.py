"""A user's own record, from JSON or a table: a text, perhaps an id and spans, and other fields."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from annotary.document import Document, Span
from annotary.errors import InputError
from annotary.formats.columns import LAYER
from annotary.formats.source import Options
from annotary.grounding.placement import ground
from annotary.questions import Mention
from annotary.text.passages import Passage

_SPAN_FORMS = (
    'Write {"start": 0, "end": 3, "label": "person"} or {"text": "Ada", "label": "person"}.'
)


def find_key(keys: Collection[str], name: str) -> str | None:
    """The key that is `name`, or else the only one that is, apart from case and padding."""
    if name in keys:
        return name
    alike = [key for key in keys if key.strip().casefold() == name.strip().casefold()]
    return alike[0] if len(alike) == 1 else None


def missing(kind: str, name: str, keys: Collection[str], flag: str) -> str:
    listed = ", ".join(key[:40] for key in list(keys)[:30])
    return f'has no {kind} "{name}". Its {kind}s are {listed}. Choose one with {flag}.'


def from_record(record: dict[str, Any], options: Options, default_id: str) -> Document:
    meta = dict(record)
    key = find_key(meta, options.text_column)
    if key is None and not (options.or_text and (key := find_key(meta, "text"))):
        raise InputError(
            f"The record {missing('field', options.text_column, meta, '--text-column')}"
        )
    if not isinstance(text := meta.pop(key), str):
        raise InputError(f'"{key}" must be a string. For a record with no text, write "".')
    key = find_key(meta, options.id_column or "id")
    if key is None and options.id_column:
        if find_key(record, options.id_column) is None:
            raise InputError(
                f"The record {missing('field', options.id_column, record, '--id-column')}"
            )
        default_id = text
    id = meta.pop(key) if key and isinstance(meta[key], str | int | float) else ""
    document = Document(text, str(id) or default_id, meta=meta)
    key = find_key(meta, "spans") or find_key(meta, "entities")
    if not options.labelled or key is None or not isinstance(meta[key], list):
        return document
    return replace(document, annotated=(LAYER,), spans=_spans(document, meta.pop(key)))


def _spans(document: Document, entries: list[Any]) -> tuple[Span, ...]:
    placed, mentions = [], []
    for entry in entries:
        match entry:
            case [int(start), int(end), str(label)] if label:
                placed.append((start, end, label, document.text[start:end]))
            case {"start": int(start), "end": int(end), "label": str(label)} if label:
                placed.append((start, end, label, entry.get("text", document.text[start:end])))
            case {"text": str(text), "label": str(label)} if label and "start" not in entry:
                mentions.append(Mention(text, label))
            case _:
                raise InputError(f"{str(entry)[:80]} is not a span. {_SPAN_FORMS}")
    if mentions:
        marked, absent = ground(Passage.whole(document), mentions)
        if absent:
            raise InputError(f'"{absent[0].text}" is not in the text. Copy it in whole words.')
        placed += [(m.start, m.end, m.label, document.text[m.start : m.end]) for m in marked]
    placed.sort(key=lambda span: span[:2])
    return tuple(Span(f"s{number}", LAYER, *span) for number, span in enumerate(placed))
