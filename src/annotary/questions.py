"""The two questions that every task asks, and their answers. Nothing here knows of prompts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from annotary.document import Range
from annotary.text.passages import Passage


@dataclass(frozen=True, slots=True)
class Label:
    name: str
    description: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class _Question:
    passage: Passage
    topic: str
    """Only lessons on the same topic may stand beside this question."""
    asks: str
    labels: tuple[Label, ...]
    focus: tuple[Range, ...] = ()
    """What the question is about (a predicate, two entities), as ranges of word indexes."""
    query: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Choose(_Question):
    """Which of these labels holds?"""


@dataclass(frozen=True, slots=True, kw_only=True)
class Mark(_Question):
    """Which stretches of the passage have these labels?"""

    nested: bool = False
    single_words: bool = False
    at_most: int | None = None


Question = Choose | Mark


@dataclass(frozen=True, slots=True)
class Marked:
    """A labelled stretch, in the passage's own offsets."""

    start: int
    end: int
    label: str
    score: float | None = None
    inexact: bool = False


@dataclass(frozen=True, slots=True)
class Mention:
    """What a model wrote, before it has a place in the text."""

    text: str
    label: str
    score: float | None = None


@dataclass(frozen=True, slots=True)
class Chosen:
    label: str
    score: float | None = None


@dataclass(frozen=True, slots=True)
class Problem:
    """Why a stretch of the passage has no answer, or only part of one."""

    kind: str
    message: str
    start: int
    end: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Answer:
    status: Literal["ok", "partial", "failed"] = "ok"
    spans: tuple[Marked, ...] = ()
    chosen: tuple[Chosen, ...] = ()
    basis: Literal["probability"] | None = None
    rejected: tuple[Marked, ...] = ()
    """Candidates that were considered and have none of the labels."""
    ungrounded: tuple[Mention, ...] = ()
    problems: tuple[Problem, ...] = ()
    notes: tuple[str, ...] = ()
    requests: tuple[str, ...] = ()
    """The cache keys of the requests behind this answer."""


@dataclass(frozen=True, slots=True)
class Lesson:
    """A question with its right answer."""

    question: Question
    answer: Answer


class Answerer(Protocol):
    async def answer(self, questions: Sequence[Question]) -> list[Answer]:
        """One answer for each question of a group, in order."""
        ...


def disjoint(spans: Iterable[Marked]) -> list[Marked]:
    """The spans in text order, less each one that overlaps a longer one."""
    taken: set[int] = set()
    kept = []
    for span in sorted(spans, key=lambda s: (s.start - s.end, -(s.score or 0), s.start)):
        if taken.isdisjoint(cover := range(span.start, span.end)):
            taken.update(cover)
            kept.append(span)
    return sorted(kept, key=lambda s: s.start)


def enforce(question: Mark, answer: Answer) -> Answer:
    """Hold an answer to its question's rules, whoever gave it. What breaks them is rejected."""
    spans = list(answer.spans)
    if question.single_words:
        words = set(question.passage.words)
        spans = [span for span in spans if (span.start, span.end) in words]
    if not question.nested:
        spans = disjoint(spans)
    kept = set(sorted(spans, key=lambda span: -(span.score or 0))[: question.at_most])
    return replace(
        answer,
        spans=tuple(span for span in spans if span in kept),
        rejected=(*answer.rejected, *(span for span in answer.spans if span not in kept)),
    )


def combine(parts: Sequence[tuple[Passage, Answer]], offset: int = 0) -> Answer:
    """One answer from those to the same `Mark` on several passages, counted from `offset`."""
    spans: dict[tuple[int, int, str], Marked] = {}
    problems = []
    for passage, answer in parts:
        shift = passage.offset - offset
        for span in answer.spans:
            if not passage.is_fragment(span.start, span.end):
                moved = replace(span, start=span.start + shift, end=span.end + shift)
                spans.setdefault((moved.start, moved.end, moved.label), moved)
        problems += [replace(p, start=p.start + shift, end=p.end + shift) for p in answer.problems]
    answers = [answer for _, answer in parts]
    statuses = {answer.status for answer in answers} or {"ok"}
    return Answer(
        status=statuses.pop() if len(statuses) == 1 else "partial",
        spans=tuple(spans.values()),
        basis=next((answer.basis for answer in answers if answer.basis), None),
        ungrounded=tuple(mention for answer in answers for mention in answer.ungrounded),
        problems=tuple(problems),
        notes=tuple(dict.fromkeys(note for answer in answers for note in answer.notes)),
        requests=tuple(key for answer in answers for key in answer.requests),
    )
