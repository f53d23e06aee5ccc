"""Print scores, for a person or a program."""

import json
from dataclasses import asdict
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from annotary.formats.terminal import printable
from annotary.scoring.report import Report

_F1_HEADINGS = ("Precision", "Recall", "F1", "95% interval", "Gold", "Predicted")
_WIDEST_CONFUSION = 12


def print_report(report: Report, as_json: bool) -> None:
    if as_json:
        print(json.dumps(asdict(report), ensure_ascii=False))
        return
    rates, matches = _table("", "Score", "95% interval", "Of"), _table("", *_F1_HEADINGS)
    for name, figures in report.scores.items():
        if isinstance(figures, dict) and isinstance(figures.get("interval"), list):
            table = matches if "f1" in figures else rates
            table.add_row(name.replace("_", " "), *_cells(figures))
    matches.add_section()
    for label, figures in report.scores.get("labels", {}).items():
        matches.add_row(Text(printable(label)), *_cells(figures.get("strict", figures)))
    console = Console(highlight=False)
    curve = _table("--escalate", "Sent", report.metric)
    for point in report.scores.get("curve", ()):
        curve.add_row(f"{point['escalate']:g}", f"{point['sent']:.1%}", f"{point['score']:.2f}")
    for table in rates, matches, curve, _confusion(report.scores.get("confusion", {})):
        if table.rows:
            console.print(table, "")
    if found := report.scores.get("calibration"):
        console.print(f"Calibration error {found['error']:.3f} on {found['annotations']:,} scores.")
    rule = report.scores.get("tag_rule")
    console.print(
        f"[bold]{report.metric} {report.score:.2f}[/] (documents: {report.documents:,}, failed: "
        f"{report.failed:,})." + (f" Tags are read by {rule}'s rule." if rule else ""),
        soft_wrap=True,
    )


def _table(first: str, *headings: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column(first, overflow="fold")
    for heading in headings:
        table.add_column(Text(printable(heading)), justify="right", no_wrap=True)
    return table


def _cells(figures: dict[str, Any]) -> list[str]:
    low, high = figures["interval"]
    return [
        *(f"{figures[x]:.2f}" for x in ("score", "precision", "recall", "f1") if x in figures),
        f"{low:.1f} to {high:.1f}",
        *(f"{figures[x]:,}" for x in ("gold", "predicted") if x in figures),
    ]


def _confusion(counts: dict[str, dict[str, int]]) -> Table:
    """A table that is too wide to read is left to --json."""
    labels = sorted({*counts, *(label for row in counts.values() for label in row)})
    table = _table("Gold \\ predicted", *labels)
    for gold, row in counts.items() if len(labels) <= _WIDEST_CONFUSION else ():
        table.add_row(Text(printable(gold)), *(f"{row.get(label, 0):,}" for label in labels))
    return table
