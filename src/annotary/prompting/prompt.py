"""Write the request for one question.

What is the same for every passage comes first, so that a model can reuse its work on it.
"""

from collections.abc import Sequence

from annotary.models.protocol import Message, OneOf, Request
from annotary.prompting.cues import Cues
from annotary.prompting.style import Style
from annotary.questions import Lesson, Mark, Question

_LEAST_ROOM = 1024


def write_request(
    question: Question, lessons: Sequence[Lesson], style: Style, cues: Cues | None
) -> Request:
    # Lessons with labels of their own must each state them, and then so must the question.
    mixed = any(lesson.question.labels != question.labels for lesson in lessons)
    system = [question.asks] if mixed else [question.asks, _list_labels(question)]
    system.append(
        style.describe(question) if isinstance(question, Mark) else "Reply with one option alone."
    )
    messages = [Message("system", "\n\n".join(system))]
    for lesson in lessons:
        messages += [
            Message("user", _pose(lesson.question, mixed)),
            Message("assistant", _right_reply(lesson, style)),
        ]
    messages.append(Message("user", _pose(question, mixed)))
    if isinstance(question, Mark):
        room = _LEAST_ROOM + len(question.passage.text.encode())
        listing = style.constraint(question)
        if cues:
            listing = listing._replace(cues=cues.of(question))
        return Request(tuple(messages), room, style.schema(question), listing)
    options = OneOf(tuple(label.name for label in question.labels))
    return Request(tuple(messages), _LEAST_ROOM, constraint=options)


def _list_labels(question: Question) -> str:
    heading = "Types:" if isinstance(question, Mark) else "Options:"
    if not any(label.description for label in question.labels):
        return f"{heading} {', '.join(label.name for label in question.labels)}"
    lines = [": ".join(filter(None, [x.name, x.description])) for x in question.labels]
    return "\n* ".join([heading, *lines])


def _pose(question: Question, with_labels: bool) -> str:
    """The passage always comes last, verbatim."""
    lines = [_list_labels(question)] if with_labels else []
    text, words = question.passage.text, question.passage.words
    lines += [f"About: {text[words[a][0] : words[b - 1][1]]}" for a, b in question.focus]
    if question.query is not None:
        lines.append(f"Question: {question.query}")
    return "\n".join([*lines, f"Text: {text}"])


def _right_reply(lesson: Lesson, style: Style) -> str:
    if isinstance(lesson.question, Mark):
        return style.write(lesson.question, lesson.answer)
    return lesson.answer.chosen[0].label
