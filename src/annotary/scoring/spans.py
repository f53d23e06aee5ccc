"""Precision, recall and F1 of spans: strict and relaxed, each with and without types."""

from collections import Counter
from collections.abc import Iterable
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from annotary.document import Document
from annotary.scoring.bootstrap import interval, resampled_totals
from annotary.scoring.report import Report

MATCHES = ("strict", "relaxed", "strict_untyped", "relaxed_untyped")


class _Span(NamedTuple):
    start: int
    end: int
    label: str


def score_spans(pairs: Iterable[tuple[Document, Document]], layer: str, seed: int) -> Report:
    tallies, failed = [], 0
    for gold, predicted in pairs:
        squeeze = gold.text != predicted.text
        tallies.append(_tally(_spans(gold, layer, squeeze), _spans(predicted, layer, squeeze)))
        failed += layer not in predicted.annotated or bool(predicted.errors_in(layer))

    def measure(match: str, label: str | None = None) -> dict[str, Any]:
        keys = (match, label), ("gold", label), ("predicted", label)
        return _measure(np.array([[t[key] for key in keys] for t in tallies], float), seed)

    scores: dict[str, Any] = {match: measure(match) for match in MATCHES}
    labels = sorted({label for tally in tallies for _, label in tally if label is not None})
    scores["labels"] = {x: {match: measure(match, x) for match in MATCHES[:2]} for x in labels}
    return Report("strict F1", scores["strict"]["f1"], len(tallies), failed, scores)


def _spans(document: Document, layer: str, squeeze: bool) -> list[_Span]:
    """With `squeeze`, offsets skip white space, so two tokenisations of a text can be compared."""
    spans = [_Span(span.start, span.end, span.label) for span in document.spans_in(layer)]
    if squeeze:
        at = [0, *accumulate(not character.isspace() for character in document.text)]
        spans = [_Span(at[start], at[end], label) for start, end, label in spans]
    return sorted(spans)


def _tally(gold: list[_Span], predicted: list[_Span]) -> Counter[tuple[str, str | None]]:
    """Counts for one document, for each label and, under None, for all."""
    overlapping = _pair_overlapping(gold, predicted)
    groups = {
        "gold": gold,
        "predicted": predicted,
        "strict": list((Counter(gold) & Counter(predicted)).elements()),
        "relaxed": [a for a, b in overlapping if a.label == b.label],
    }
    tally: Counter[tuple[str, str | None]] = Counter(
        (name, label) for name, spans in groups.items() for s in spans for label in (s.label, None)
    )
    same_edges = Counter(span[:2] for span in gold) & Counter(span[:2] for span in predicted)
    tally["strict_untyped", None] = same_edges.total()
    tally["relaxed_untyped", None] = len(overlapping)
    return tally


def _pair_overlapping(gold: list[_Span], predicted: list[_Span]) -> list[tuple[_Span, _Span]]:
    """Each gold span takes the leftmost unused prediction that it overlaps, whatever its type.

    This is the rule behind the relaxed figures of GPT4NER (Zhao et al.).
    """
    pairs = []
    at = 0
    for span in gold:
        while at < len(predicted) and predicted[at].end <= span.start:
            at += 1
        if at < len(predicted) and predicted[at].start < span.end:
            pairs.append((span, predicted[at]))
            at += 1
    return pairs


def _measure(counts: NDArray[np.float64], seed: int) -> dict[str, Any]:
    """From each document's correct, gold and predicted counts."""
    correct, gold, predicted = (int(total) for total in counts.sum(0))
    again = resampled_totals(counts, seed)
    again = again[again[:, 1] + again[:, 2] > 0]
    return {
        "precision": 100 * correct / max(predicted, 1),
        "recall": 100 * correct / max(gold, 1),
        "f1": 200 * correct / max(gold + predicted, 1),
        "interval": interval(200 * again[:, 0] / (again[:, 1] + again[:, 2]))
        if len(again)
        else [0.0, 0.0],
        "correct": correct,
        "gold": gold,
        "predicted": predicted,
    }
