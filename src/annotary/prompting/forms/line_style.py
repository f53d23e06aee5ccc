"""Replies such as `- Oslo | place`, a line each: a third of the tokens of JSON."""

import re
from dataclasses import replace

from annotary.models.protocol import Listing, quote
from annotary.prompting.forms.style import Item, Reading, numbers
from annotary.prompting.reply import match_label
from annotary.questions import Answer, Mark

_EMPTY = "none"
_BULLET = re.compile(r"(?:[-*•]|\d+[.)])\s+")
_NUMBER = re.compile(r"#(\d{1,6})$")


class LineStyle:
    def describe(self, question: Mark) -> str:
        which = ' If its string occurs more than once, say which you mean: "- mention | type #2".'
        return (
            'Write one line for each mention, in the order of the text: "- mention | type". '
            f'Copy the mention exactly. If there is none, write "{_EMPTY}".'
        ) + which * question.numbered

    def write(self, question: Mark, answer: Answer) -> str:
        spans = [*answer.spans, *(replace(x, label=_no_label(question)) for x in answer.rejected)]
        if answer.rejected:
            spans.sort(key=lambda span: span.start)
        lines = [
            f"- {quote(question.passage.text[span.start : span.end], 'line')} | {span.label}"
            + (f" #{number}" if number else "")
            for span, number in zip(spans, numbers(question, spans), strict=True)
        ]
        return "\n".join(lines) or _EMPTY

    def read(self, question: Mark, reply: str, cut_off: bool) -> Reading:
        if cut_off:
            reply = reply[: reply.rfind("\n") + 1]
        items = []
        said_none, whole = False, True
        for found in re.finditer(r"\S.*", reply):
            line = found[0].rstrip()
            bullet = _BULLET.match(line)
            text, bar, label = line[bullet.end() if bullet else 0 :].rpartition("|")
            if bullet and line[0].isdigit() and bullet[0] + text.strip() in question.passage.text:
                text = bullet[0] + text  # The number is part of the name: 1. FC Köln.
            if bar and text.strip():
                number = _NUMBER.search(label) if question.numbered else None
                label = label[: number.start() if number else None].strip()
                name = None if match_label(label, [_no_label(question)]) else label
                items.append(Item(text.strip(), name, *found.span(), number and int(number[1])))
            elif match_label(label, [_EMPTY]):
                said_none = True
            elif not (line.startswith("```") or line.endswith(":")):
                whole = False
        return Reading(tuple(items), whole and (said_none or bool(items)))

    def schema(self, question: Mark) -> None:
        return None

    def constraint(self, question: Mark) -> Listing:
        return Listing(
            question.passage.text,
            question.passage.words,
            (*(label.name for label in question.labels), _no_label(question)),
            first="- ",
            middle=" | ",
            between="\n- ",
            close="",
            empty=_EMPTY,
            quoting="line",
        )


def _no_label(question: Mark) -> str:
    """A way out for a model that has begun a line and finds that no label fits."""
    word = "other"
    while any(match_label(word, [label.name]) for label in question.labels):
        word = f"yet {word}"
    return word
