"""The forms that a reply takes. Each writes answers and reads them, so the two cannot drift."""

from collections.abc import Sequence
from typing import Any, Protocol

from annotary.models.protocol import Constraint, Reply
from annotary.prompting.forms.excerpt import ExcerptForm
from annotary.prompting.forms.marks import MarksForm
from annotary.prompting.forms.option import OptionForm
from annotary.prompting.forms.sheet import SheetForm
from annotary.prompting.hints import Hints
from annotary.prompting.reply import Manner
from annotary.questions import Answer, Choose, Mark, Question


class Form(Protocol):
    """The reply to one group of questions."""

    def describe(self) -> str: ...

    def pose(self) -> list[str]:
        """What the user's turn says before the text."""
        ...

    def write(self, answers: Sequence[Answer]) -> str: ...

    def read(self, reply: Reply, start: int) -> list[Answer]:
        """`start` is where the answer begins, after any reasoning."""
        ...

    def schema(self) -> dict[str, Any] | None: ...

    def constraint(self, hints: Hints) -> Constraint | None: ...


def form_of(group: Sequence[Question], manner: Manner) -> Form:
    first = group[0]
    if isinstance(first, Mark):
        single = first.at_most == 1 and len(first.labels) == 1
        return ExcerptForm(first, manner) if single else MarksForm(first, manner)
    if first.listed:
        return SheetForm([item for item in group if isinstance(item, Choose)], manner)
    return OptionForm(first, manner)
