"""Turn a reply into an answer. What cannot be read is a problem, never an empty answer."""

import math
from dataclasses import replace

from annotary.grounding.placement import ground
from annotary.models.protocol import Reply
from annotary.prompting.style import Style, after_reasoning, match_label
from annotary.questions import Answer, Choose, Chosen, Mark, Mention, Problem, Question

CUT_OFF = "cut_off"
_SET_ASIDE = ""


def read_answer(question: Question, reply: Reply, style: Style) -> Answer:
    if reply.finish == "refused":
        return failure(question, "refused", f"The model refused: {_excerpt(reply.text)}")
    start = after_reasoning(reply.text, question.passage.text)
    if start is None:
        return failure(question, CUT_OFF, "The reply ended while the model was still reasoning.")
    if isinstance(question, Choose):
        return _read_choice(question, reply, start)
    return _read_marks(question, reply, start, style)


def failure(question: Question, kind: str, message: str) -> Answer:
    return Answer(status="failed", problems=(_problem(question, kind, message),))


def _read_choice(question: Choose, reply: Reply, start: int) -> Answer:
    if reply.finish == "length":
        return failure(question, CUT_OFF, "The reply stopped at the token limit.")
    label = match_label(reply.text[start:], [label.name for label in question.labels])
    if label is None:
        message = f"The reply is none of the options: {_excerpt(reply.text[start:])}"
        return failure(question, "unknown_label", message)
    score = _probability(reply, start, len(reply.text))
    return Answer(chosen=(Chosen(label, score),), basis="probability" if reply.logprobs else None)


def _read_marks(question: Mark, reply: Reply, start: int, style: Style) -> Answer:
    reading = style.read(question, reply.text[start:], cut_off=reply.finish == "length")
    problems = []
    if reply.finish == "length":
        problems.append(_problem(question, CUT_OFF, "The reply stopped at the token limit."))
    elif not reading.whole:
        message = f"The reply could not be read: {_excerpt(reply.text[start:])}"
        problems.append(_problem(question, "unreadable", message))

    names = [label.name for label in question.labels]
    mentions, unknown = [], []
    for item in reading.items:
        label = _SET_ASIDE if item.label is None else match_label(item.label, names)
        if label is None:
            unknown.append(f"{item.text} ({item.label})")
        else:
            score = _probability(reply, start + item.start, start + item.end)
            mentions.append(Mention(item.text, label, score))
    if unknown:
        message = f"The reply used labels that the task lacks: {_excerpt(', '.join(unknown))}"
        problems.append(_problem(question, "unknown_label", message))

    marked, ungrounded = ground(question.passage, mentions)
    answer = Answer(
        spans=tuple(span for span in marked if span.label != _SET_ASIDE),
        rejected=tuple(span for span in marked if span.label == _SET_ASIDE),
        ungrounded=tuple(mention for mention in ungrounded if mention.label != _SET_ASIDE),
        basis="probability" if reply.logprobs else None,
        problems=tuple(problems),
    )
    return replace(answer, status="partial" if answer.spans else "failed") if problems else answer


def _probability(reply: Reply, start: int, end: int) -> float | None:
    """How likely the model found this stretch of its reply."""
    if not reply.logprobs:
        return None
    total, at = 0.0, 0
    for piece, logprob in reply.logprobs:
        if at < end and start < at + len(piece):
            total += logprob
        at += len(piece)
    return round(math.exp(total), 4)


def _problem(question: Question, kind: str, message: str) -> Problem:
    return Problem(kind, message, 0, len(question.passage.text))


def _excerpt(text: str) -> str:
    text = " ".join(text.split())
    return f'"{text[:200]}…"' if len(text) > 200 else f'"{text}"'
