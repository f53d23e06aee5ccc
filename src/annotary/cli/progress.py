"""What the user sees on standard error: notices, progress and a closing summary."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import nullcontext

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.text import Text

from annotary.document import Document
from annotary.formats.terminal import printable

_console = Console(stderr=True, soft_wrap=True)
_SECONDS_BETWEEN_LINES = 15


def say(message: str, style: str = "") -> None:
    _console.print(Text(printable(message.encode(errors="replace").decode()), style))


class LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            say(f"Warning: {record.getMessage()}", "yellow")
        else:
            say(record.getMessage(), "dim")


class Watcher:
    def __init__(self, layer: str, total: int | None) -> None:
        self._layer = layer
        self._total = total
        self._began = time.monotonic()
        self._documents = self._found = self._ungrounded = self._failed = self._escalated = 0
        self._first_failure = ""
        self._notes: dict[str, None] = {}

    def watch(self, documents: Iterable[Document]) -> Iterator[Document]:
        """Show a bar on a terminal, and a line now and then in a log."""
        bar = Progress(
            *("Annotating", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()),
            console=_console,
            transient=True,
            redirect_stdout=False,
        )
        job = bar.add_task("", total=self._total)
        said = time.monotonic()
        shares_screen = _console.is_terminal and sys.stdout.isatty()
        with bar if _console.is_terminal else nullcontext():
            for document in documents:
                self._count(document)
                bar.advance(job)
                if not _console.is_terminal and time.monotonic() - said > _SECONDS_BETWEEN_LINES:
                    said = time.monotonic()
                    say(
                        f"{self._documents:,}"
                        + (f" of {self._total:,}" if self._total else "")
                        + " done."
                    )
                if shares_screen:
                    bar.stop()
                yield document
                if shares_screen:
                    bar.start()

    def summarise(self) -> int:
        """Gives the number of failed documents."""
        say(
            f"{_some(self._documents, 'document')} in {time.monotonic() - self._began:.1f} s: "
            f"{_some(self._found, 'annotation')}, {self._ungrounded:,} ungrounded, "
            f"{self._failed:,} failed."
        )
        if self._escalated:
            say(f"The language model had a say on {_some(self._escalated, 'passage')}.")
        for note in self._notes:
            say(f"Warning: {note}", "yellow")
        if self._failed:
            say(f"First failure, {self._first_failure}", "red")
            say("With the cache on, the same command asks again only for what failed.")
        return self._failed

    def _count(self, document: Document) -> None:
        self._documents += 1
        kinds = document.relations, document.frames, document.tags, document.arcs, document.verdicts
        found = sum(item.layer == self._layer for kind in kinds for item in kind)
        self._found += found or len(document.spans_in(self._layer))
        self._ungrounded += sum(item.layer == self._layer for item in document.ungrounded)
        for made in (made for made in document.provenance if made.layer == self._layer):
            self._notes |= dict.fromkeys(made.notes)
            self._escalated += len(made.escalated)
        if errors := document.errors_in(self._layer):
            self._failed += 1
            self._first_failure = self._first_failure or f"{document.id}: {errors[0].message}"


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
