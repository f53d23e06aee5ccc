"""What a style of reply must provide, and the rules for reading that all styles share."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from annotary.models.protocol import Listing
from annotary.questions import Answer, Mark


class Item(NamedTuple):
    """One entry of a reply, and where in the reply it stands."""

    text: str
    label: str | None
    """As the model spelled it; None for a candidate that it set aside."""
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Reading:
    items: tuple[Item, ...] = ()
    whole: bool = True
    """False if some or all of the reply could not be read."""


class Style(Protocol):
    """Writes answers and reads them back, so that the two cannot drift apart."""

    def describe(self, question: Mark) -> str: ...

    def write(self, question: Mark, answer: Answer) -> str: ...

    def read(self, question: Mark, reply: str, cut_off: bool) -> Reading: ...

    def schema(self, question: Mark) -> dict[str, Any] | None: ...

    def constraint(self, question: Mark) -> Listing: ...


def match_label(written: str, labels: Collection[str]) -> str | None:
    """The one label that this spells, apart from case, spacing and surrounding punctuation."""
    if written in labels:
        return written
    matches = [label for label in labels if _plain(label) == _plain(written)]
    return matches[0] if len(matches) == 1 else None


def _plain(label: str) -> str:
    return re.sub(r"(?<=\w)-(?=\w)|[\s_]", "", label.casefold().strip(" \t\r\n\"'`*.,;:!“”‘’"))


def after_reasoning(reply: str, passage: str) -> int | None:
    """Where the answer begins, or None if the model never finished thinking.

    A chat template may have opened the `<think>` tag itself, so a closing tag alone counts,
    unless it may have been copied from the passage.
    """
    opened = reply.lstrip().startswith("<think>")
    if "</think>" not in reply:
        return None if opened else 0
    if "</think>" not in passage:
        return reply.rindex("</think>") + len("</think>")
    closing = re.search(r"</think>(?=\s*(?:\n|[{\[`]))", reply)
    return closing.end() if closing else None if opened else 0
