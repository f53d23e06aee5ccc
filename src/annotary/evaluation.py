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
from annotary.formats.reader import Source
from annotary.labelled import annotated_only, labelled, load
from annotary.pairing import pair
from annotary.scoring.report import Report
from annotary.tasks.task import Task

log = logging.getLogger(__name__)


def evaluate(annotator: Annotator, gold: Source, *, raw: bool = False, seed: int = 0) -> Report:
    """Annotate gold's texts and score the result: on gold's own words, unless `raw`."""
    task = annotator.task
    documents = labelled(gold, task)
    predicted = annotator.stream(task.blank(document, raw) for document in documents)
    return compare(task, zip(documents, predicted, strict=True), task.labels_in(documents), seed)


def score(task: Task, gold: Source, predicted: Source, *, seed: int = 0) -> Report:
    """Score predictions. If the task has labels, only those are scored."""
    return score_documents(task, gold, predicted, ("Gold", "The predictions' file"), list, seed)


def score_documents(
    task: Task,
    gold: Source,
    predicted: Source,
    names: tuple[str, str],
    choose: Callable[[list[Document]], Iterable[Document]],
    seed: int,
) -> Report:
    right, given = load(gold, task), load(predicted, task)
    labels = task.labels_in(annotated_only(right, task.name, names[0]))
    check_labels(task, labels, names[0])
    if given:
        annotated_only(given, task.name, names[1])
    return compare(task, pair(right, given, choose, task.holds in {"tags", "arcs"}), labels, seed)


def fit_to_gold(
    task: Task, gold: list[Document], name: str, examples: list[Document], examples_name: str
) -> Task:
    """The task with the labels and schema of both files, where the user has given none."""
    labels, taught = task.labels_in(gold), task.labels_in(examples)
    check_labels(task, labels, name)
    if not task.labels and taught and labels and set(taught).isdisjoint(labels):
        check_labels(task.with_labels(labels), taught, examples_name)
    return task.fitted([*gold, *examples])


def check_labels(task: Task, found: Sequence[str], name: str) -> None:
    if lacking := [label.name for label in task.labels if label.name not in found]:
        raise InputError(
            f'{name} has no label "{lacking[0]}". Its labels are {", ".join(found) or "none"}. '
            f"Use those, or rename them, as in --label-map {next(iter(found), 'OLD')}={lacking[0]}."
        )


def check_inputs(task: Task, documents: Iterable[Document]) -> None:
    """A lack that all documents share is a mistake in the command, not a failure of each."""
    first = ""
    for document in documents:
        if document.text.strip():
            if not (lack := task.lacks(document)):
                return
            first = first or f'Document "{document.id}" cannot be annotated. {lack}'
    if first:
        raise InputError(first)


def select(
    documents: Iterable[Document], limit: int | None, sample: int | None, seed: int
) -> Iterator[Document]:
    """The first `limit` documents of a seeded sample, in their order. Only the sample is held."""
    if sample is not None:
        draw = random.Random(seed)
        drawn = heapq.nsmallest(sample, enumerate(documents), key=lambda _: draw.random())
        documents = (document for _, document in sorted(drawn, key=itemgetter(0)))
    return islice(documents, limit and min(limit, sys.maxsize))


def compare(
    task: Task, pairs: Iterable[tuple[Document, Document]], gold_labels: Sequence[str], seed: int
) -> Report:
    """Labels that the user did not ask for are left out. One that gold lacks is always wrong."""
    ignored = set(gold_labels) - set(task.names) if task.has_own_labels else set()

    def narrowed(document: Document) -> Document:
        return task.ignoring(document, ignored) if ignored else document

    pairs = [(narrowed(a), narrowed(b)) for a, b in pairs if task.name in a.annotated]
    if not pairs:
        raise InputError("No annotated gold document is left to score. Select more of them.")
    if holed := sum(bool(gold.errors_in(task.name)) for gold, _ in pairs):
        log.warning("Some gold documents are themselves incomplete (%d).", holed)
    if foreign := sorted(set(task.labels_in(b for _, b in pairs)) - set(gold_labels)):
        log.warning("Predicted labels that gold lacks count as wrong: %s.", ", ".join(foreign[:10]))
    report = task.score(pairs, seed)
    rule = {"tag_rule": tags.RULE} if task.name == "entities" else {}
    return replace(report, scores=report.scores | rule)
