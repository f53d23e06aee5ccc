"""Score predictions against gold, or run an annotator and score that."""

import heapq
import logging
import random
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from operator import itemgetter

from annotary.annotator import Annotator
from annotary.document import Document
from annotary.errors import InputError
from annotary.formats import tags
from annotary.formats.reader import Source, documents_of, labelled
from annotary.scoring.report import Report
from annotary.tasks.protocol import Task

log = logging.getLogger(__name__)


def evaluate(annotator: Annotator, gold: Source, *, raw: bool = False, seed: int = 0) -> Report:
    """Annotate gold's texts and score the result: on gold's own words, unless `raw`."""
    task = annotator.task
    documents = labelled(gold, task.name)
    predicted = annotator.stream(blank(document, raw) for document in documents)
    return compare(task, zip(documents, predicted, strict=True), task.labels_in(documents), seed)


def score(task: Task, gold: Source, predicted: Source, *, seed: int = 0) -> Report:
    """Score predictions. If the task has labels, only those are scored."""
    documents = list(documents_of(gold))
    labels = task.labels_in(labelled(documents, task.name, "Gold"))
    check_labels(task, labels, "Gold")
    return compare(task, pair(documents, list(documents_of(predicted))), labels, seed)


def blank(gold: Document, raw: bool) -> Document:
    """What a model may see of a gold document."""
    bare = Document(gold.text, gold.id, meta=gold.meta, query=gold.query, options=gold.options)
    return bare if raw else replace(bare, sentences=gold.sentences, words=gold.words)


def check_labels(task: Task, found: Sequence[str], name: str) -> None:
    if lacking := [label.name for label in task.labels if label.name not in found]:
        raise InputError(
            f'{name} has no label "{lacking[0]}". Its labels are {", ".join(found) or "none"}. '
            f"Use those, or rename them, as in --label-map {next(iter(found), 'OLD')}={lacking[0]}."
        )


def select(
    documents: Iterable[Document], limit: int | None, sample: int | None, seed: int
) -> Iterator[Document]:
    """The first `limit` documents of a seeded sample, in their order. Only the sample is held."""
    if sample is not None:
        draw = random.Random(seed)
        drawn = heapq.nsmallest(sample, enumerate(documents), key=lambda _: draw.random())
        documents = (document for _, document in sorted(drawn, key=itemgetter(0)))
    return islice(documents, limit and min(limit, sys.maxsize))


def pair(
    gold: list[Document],
    predicted: list[Document],
    choose: Callable[[list[Document]], Iterable[Document]] = list,
) -> list[tuple[Document, Document]]:
    """By id where the ids allow it, else by position. A missing prediction is a failed one."""
    by_id = {document.id: document for document in predicted}
    golden = {document.id: document for document in gold}
    if (
        predicted
        and (len(by_id), len(golden)) == (len(predicted), len(gold))
        and all(id in golden and _same_text(golden[id], by_id[id]) for id in by_id)
    ):
        gold = list(choose(gold))
        if missing := sum(document.id not in by_id for document in gold):
            log.warning("Gold documents with no prediction count as failed (%d).", missing)
        return [(document, by_id.get(document.id, Document(document.text))) for document in gold]
    gold, predicted = list(choose(gold)), list(choose(predicted))
    for position, (a, b) in enumerate(zip(gold, predicted, strict=False), 1):
        if not _same_text(a, b):
            raise InputError(
                f'Document {position} differs: gold ({a.id}) has "{a.text[:80]}" and the '
                f'prediction ({b.id}) has "{b.text[:80]}". Give both the same ids or order.'
            )
    if len(gold) != len(predicted):
        raise InputError(
            f"Gold has {len(gold):,} documents and the predictions have {len(predicted):,}. "
            "Give both the same documents, or score the first with --limit."
        )
    return list(zip(gold, predicted, strict=True))


def compare(
    task: Task, pairs: Iterable[tuple[Document, Document]], gold_labels: Sequence[str], seed: int
) -> Report:
    """Gold's labels that the task lacks are left out. A label that gold lacks is always wrong."""
    wanted = {label.name for label in task.labels}
    ignored = set(gold_labels) - wanted if wanted else set()

    def narrowed(document: Document) -> Document:
        spans = tuple(s for s in document.spans_in(task.name) if s.label not in ignored)
        return replace(document, spans=spans, relations=(), frames=()) if ignored else document

    pairs = [(narrowed(a), narrowed(b)) for a, b in pairs if task.name in a.annotated]
    if not pairs:
        raise InputError("No annotated gold document is left to score. Select more of them.")
    if holed := sum(bool(gold.errors_in(task.name)) for gold, _ in pairs):
        log.warning("Some gold documents are themselves incomplete (%d).", holed)
    if foreign := sorted(set(task.labels_in(b for _, b in pairs)) - set(gold_labels)):
        log.warning("Predicted labels that gold lacks count as wrong: %s.", ", ".join(foreign[:10]))
    report = task.score(pairs, seed)
    return replace(report, scores=report.scores | {"tag_rule": tags.RULE})


def _same_text(a: Document, b: Document) -> bool:
    return a.text == b.text or "".join(a.text.split()) == "".join(b.text.split())
