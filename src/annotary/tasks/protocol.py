"""What a task must provide."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from annotary.document import Document, Provenance
from annotary.questions import Answerer, Label, Lesson
from annotary.scoring.report import Report
from annotary.tasks.labels import Labels
from annotary.text.passages import Windows


class Task(Protocol):
    @property
    def name(self) -> str:
        """Also the layer that it writes."""
        ...

    @property
    def labels(self) -> Sequence[Label]: ...

    async def annotate(
        self, document: Document, answerer: Answerer, windows: Windows, by: Provenance
    ) -> Document:
        """The document with this task's layer made anew."""
        ...

    def lessons(self, gold: Document, windows: Windows) -> list[Lesson]:
        """The questions that `annotate` would ask, with gold's answers."""
        ...

    def bundled_lessons(self) -> list[Lesson]:
        """What to show a model when the user has no examples, the most useful first."""
        ...

    def labels_in(self, documents: Iterable[Document]) -> list[str]: ...

    def with_labels(self, labels: Labels) -> "Task":
        """The task with only these labels. A bare name keeps the description that it has here."""
        ...

    def score(self, pairs: Iterable[tuple[Document, Document]], seed: int = 0) -> Report:
        """Compare each gold document with its prediction."""
        ...
