"""Score the runs on one corpus, and lay them out in Markdown."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

from annotary import Document, Entities, Report, Span
from annotary.scoring.bootstrap import paired_interval
from benchmarks.peers.install import PEERS
from benchmarks.peers.systems import Run
from benchmarks.tasks import figure


def table(gold: list[Document], runs: dict[str, Run]) -> Iterator[str]:
    size = len(gold)
    parsed = [not any(x) for x in zip(*(run.failed for run in runs.values()), strict=True)]
    reports = {name: _score(gold, run, [True] * size) for name, run in runs.items()}
    better = max((reports[x] for x in PEERS if x in runs), key=lambda x: x.score, default=None)
    yield (
        f"| System | F1 | Above the better peer | On the {sum(parsed)} that all parsed | Failed "
        "| Tokens in | Out | Seconds | Once |"
    )
    yield "|---|---|---|---|---:|---:|---:|---:|---|"
    for name, run in runs.items():
        cells = [
            name,
            figure(reports[name]),
            _lead(reports[name], better) if better and name not in PEERS else "",
            figure(_score(gold, run, parsed)) if any(parsed) else "",
            sum(run.failed),
            f"{run.tokens_in / size:,.0f}",
            f"{run.tokens_out / size:,.0f}",
            f"{run.seconds / size:.2f}",
            run.once,
        ]
        yield f"| {' | '.join(map(str, cells))} |"


def _lead(ours: Report, theirs: Report) -> str:
    low, high = paired_interval(theirs, ours, 0)
    return f"{ours.score - theirs.score:+.1f} ({low:+.1f} to {high:+.1f})"


def _score(gold: list[Document], run: Run, kept: list[bool]) -> Report:
    """What a system delivers from a failed reply counts too."""
    predicted = map(_with_spans, gold, run.spans)
    return Entities().score(list(compress(zip(gold, predicted, strict=True), kept)))


def _with_spans(gold: Document, found: list[tuple[int, int, str]]) -> Document:
    spans = [
        Span(f"s{at}", "entities", start, end, label, gold.text[start:end])
        for at, (start, end, label) in enumerate(sorted(set(map(tuple, found))))
    ]
    return replace(gold, spans=tuple(spans))
