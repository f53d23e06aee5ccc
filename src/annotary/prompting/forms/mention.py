"""Name what a question is about, so that a repeated word cannot be mistaken for another."""

from annotary.grounding.placement import occurrences
from annotary.models.protocol import quote
from annotary.questions import Focus, Question

_CONTEXT_WORDS = 2


def state_subject(question: Question) -> list[str]:
    lines = [f"{question.subject}: {_in_context(question, focus)}" for focus in question.focus]
    return lines if question.query is None else [*lines, f"{question.subject}: {question.query}"]


def name_item(question: Question) -> str:
    """One line for an item of a list. Words need no more, as the list has them in order."""
    names = [
        _named(question, focus) if focus.word is not None else _in_context(question, focus)
        for focus in question.focus
    ]
    return " → ".join(names) or quote(question.query or "", "line")


def echo(question: Question) -> str:
    """The subject again, to open a forced reply: a small model loses what precedes the text."""
    return f"{name} | " if (name := name_item(question)) else ""


def _named(question: Question, focus: Focus) -> str:
    text = quote(focus.text(question.passage), "line")
    return f"{text} ({focus.label})" if focus.label else text


def _in_context(question: Question, focus: Focus) -> str:
    passage, name = question.passage, _named(question, focus)
    if passage.text.count(passage.text[focus.start : focus.end]) < 2:
        return name
    if occurrences(passage, [(focus.start, focus.end)]) == [None]:
        return name
    before = [start for start, _ in passage.words if start < focus.start][-_CONTEXT_WORDS:]
    after = [end for _, end in passage.words if end > focus.end][:_CONTEXT_WORDS]
    around = passage.text[min([*before, focus.start]) : max([*after, focus.end])]
    return f'{name} in "{quote(around, "line")}"'
