"""Named entities: mark the types in each window, and take the union."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import replace

from annotary.document import Document, Failure, Provenance, Span, Ungrounded
from annotary.questions import (
    Answer,
    Answerer,
    Lesson,
    Mark,
    Marked,
    combine,
    disjoint,
    enforce,
)
from annotary.scoring.report import Report
from annotary.scoring.spans import score_spans
from annotary.tasks import bundled
from annotary.tasks.labels import Labels, check_labels
from annotary.text.passages import Passage, Windows

_ASKS = "Find every mention of an entity in the text, and give its type."


class Entities:
    """Find and label the mentions of entities.

    `labels` is a list of names, or a mapping from name to description. Left out, the labels are
    those of the examples or the gold file. `instructions` are guidelines for the model.
    """

    name = "entities"

    def __init__(self, labels: Labels = (), *, instructions: str = "") -> None:
        self.labels = check_labels(labels)
        self.instructions = instructions

    def __repr__(self) -> str:
        return f"Entities({[label.name for label in self.labels]})"

    def labels_in(self, documents: Iterable[Document]) -> list[str]:
        return sorted({span.label for d in documents for span in d.spans_in(self.name)})

    def with_labels(self, labels: Labels) -> "Entities":
        known = {label.name: label for label in self.labels}
        chosen = [x if x.description else known.get(x.name, x) for x in check_labels(labels)]
        return Entities(chosen, instructions=self.instructions)

    async def annotate(
        self, document: Document, answerer: Answerer, windows: Windows, by: Provenance
    ) -> Document:
        document = document.without(self.name)
        passages = windows.cut(document)
        answers = await answerer.answer([self._ask(passage) for passage in passages])
        answer = combine(list(zip(passages, answers, strict=True)))
        answer = enforce(self._ask(Passage(document.text, ())), answer)
        layer, text = self.name, document.text
        spans = [
            Span(id, layer, s.start, s.end, s.label, text[s.start : s.end], s.score, s.inexact)
            for s, id in zip(answer.spans, document.span_ids(), strict=False)
        ]
        ungrounded = [Ungrounded(layer, m.text, m.label) for m in answer.ungrounded]
        errors = [Failure(layer, p.kind, p.message, p.start, p.end) for p in answer.problems]
        return replace(
            document,
            annotated=(*document.annotated, layer),
            spans=(*document.spans, *spans),
            ungrounded=(*document.ungrounded, *ungrounded),
            errors=(*document.errors, *errors),
            provenance=(*document.provenance, replace(by, basis=answer.basis, notes=answer.notes)),
        )

    def lessons(self, gold: Document, windows: Windows) -> list[Lesson]:
        """A passage that failed, or that cuts through a mention, teaches nothing."""
        if self.name not in gold.annotated:
            return []
        names = {label.name for label in self.labels}
        marked = [Marked(s.start, s.end, s.label) for s in gold.spans_in(self.name)]
        wanted = disjoint(span for span in marked if span.label in names)
        taken = {at for span in wanted for at in range(span.start, span.end)}
        others = (s for s in marked if taken.isdisjoint(range(s.start, s.end)))
        spans = disjoint([*wanted, *others])
        starts, ends = [span.start for span in spans], [span.end - 1 for span in spans]
        lessons = []
        for passage in windows.cut(gold):
            start, end = passage.offset, passage.offset + len(passage.text)
            here = [
                replace(span, start=span.start - start, end=span.end - start)
                for span in spans[bisect_left(ends, start) : bisect_left(starts, end)]
            ]
            failed = any(e.start < end and start < e.end for e in gold.errors_in(self.name))
            if not failed and all(s.start >= 0 and s.end <= len(passage.text) for s in here):
                answer = Answer(
                    spans=tuple(span for span in here if span.label in names),
                    rejected=tuple(span for span in here if span.label not in names),
                )
                lessons.append(Lesson(self._ask(passage), answer))
        return lessons

    def bundled_lessons(self) -> list[Lesson]:
        return bundled.entity_lessons(self._ask(Passage("", ())))

    def score(self, pairs: Iterable[tuple[Document, Document]], seed: int = 0) -> Report:
        return score_spans(pairs, self.name, seed)

    def _ask(self, passage: Passage) -> Mark:
        asks = f"{_ASKS}\n\n{self.instructions.strip()}".rstrip()
        return Mark(passage=passage, topic=self.name, asks=asks, labels=self.labels)
