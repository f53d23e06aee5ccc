"""Replies such as `- Oslo | True | it is a city (place)`, after GPT4NER (Zhao et al.)."""

import re

from annotary.models.protocol import Listing, quote
from annotary.prompting.forms.line_style import (
    EMPTY,
    in_lines,
    is_framing,
    without_bullet,
    without_number,
)
from annotary.prompting.forms.style import Item, Reading, numbers
from annotary.prompting.reply import match_label
from annotary.questions import Answer, Mark

_VERDICT = re.compile(r"\|[\s*]*(true|false|yes|no)[\s*.]*(?:\||$)", re.IGNORECASE)


class CandidateStyle:
    def __init__(self, reasons: bool) -> None:
        self._reasons = reasons

    def describe(self, question: Mark) -> str:
        true, false = ("reason ", " | reason") if self._reasons else ("", "")
        which = ' If its string occurs more than once, end with which you mean: "#2".'
        return (
            "List the candidates in the order of the text, one line each time that one occurs. "
            f'For a mention write "- candidate | True | {true}(type)". For what only looks like '
            f'one write "- candidate | False{false}". Copy each candidate exactly. If there is '
            f'none, write "{EMPTY}".'
        ) + which * question.numbered

    def write(self, question: Mark, answer: Answer) -> str:
        lines = []
        spans = sorted([*answer.spans, *answer.rejected], key=lambda span: span.start)
        for span, number in zip(spans, numbers(question, spans), strict=True):
            holds = span in answer.spans
            remark = f"{quote(span.reason, 'line') * self._reasons} {f'({span.label})' * holds}"
            remark += f" #{number}" if number else ""
            text = quote(question.passage.text[span.start : span.end], "line")
            lines.append("- " + " | ".join(filter(None, [text, str(holds), remark.strip()])))
        return "\n".join(lines) or EMPTY

    def read(self, question: Mark, reply: str, cut_off: bool) -> Reading:
        if cut_off:
            reply = reply[: reply.rfind("\n") + 1]
        names = [label.name for label in question.labels]
        items = []
        said_none, whole = False, True
        for found in re.finditer(r"\S.*", reply):
            line, number = without_number(found[0].rstrip(), question)
            if (verdict := _VERDICT.search(line, 1)) and (
                text := without_bullet(line[: verdict.start()], question)
            ):
                holds = verdict[1].casefold() in {"true", "yes"}
                label = _label(line[verdict.end() :].strip(), names) if holds else None
                items.append(Item(text, label, *found.span(), number))
            elif match_label(line, [EMPTY]):
                said_none = True
            elif not is_framing(line):
                whole = False
        return Reading(tuple(items), whole and (said_none or bool(items)))

    def schema(self, question: Mark) -> None:
        return None

    def constraint(self, question: Mark) -> Listing:
        listing = in_lines(question, tuple(label.name for label in question.labels))
        return listing._replace(verdicts="reasoned" if self._reasons else "bare")


def _label(remark: str, names: list[str]) -> str:
    """The type in the last brackets, or else the only one that the remark names."""
    closing = [name for name in names if remark.rstrip(". ").endswith(f"({name})")]
    if bracketed := closing or re.findall(r"\(([^()]*)\)", remark):
        return str(bracketed[-1])
    named = [name for name in names if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", remark)]
    return named[0] if len(named) == 1 else remark or "no type"
