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
from annotary.scoring.spans import MATCHES

_HEADINGS = ("Precision", "Recall", "F1", "95% interval", "Gold", "Predicted")


def print_report(report: Report, as_json: bool) -> None:
    if as_json:
        print(json.dumps(asdict(report), ensure_ascii=False))
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("Match", overflow="fold")
    for heading in _HEADINGS:
        table.add_column(heading, justify="right", no_wrap=True)
    for match in MATCHES:
        table.add_row(match.replace("_", ", "), *_cells(report.scores[match]))
    table.add_section()
    for label, scores in report.scores["labels"].items():
        table.add_row(Text(f"strict: {printable(label)}"), *_cells(scores["strict"]))
    console = Console(highlight=False)
    console.print(table)
    console.print(
        f"\n[bold]{report.metric} {report.score:.2f}[/] (documents: {report.documents:,}, failed: "
        f"{report.failed:,}). Tags are read by {report.scores['tag_rule']}'s rule.",
        soft_wrap=True,
    )


def _cells(scores: dict[str, Any]) -> list[str]:
    low, high = scores["interval"]
    return [
        *(f"{scores[name]:.2f}" for name in ("precision", "recall", "f1")),
        f"{low:.1f} to {high:.1f}",
        *(f"{scores[name]:,}" for name in ("gold", "predicted")),
    ]
