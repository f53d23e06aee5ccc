"""One piece of the passage, or none: `{"answer": "Oslo"}`, or just `Oslo`."""

from collections.abc import Sequence
from typing import Any

from annotary.grounding.placement import ground_each
from annotary.models.protocol import Excerpt, Reply, quote
from annotary.prompting.forms import jsonish
from annotary.prompting.forms.mention import echo, state_subject
from annotary.prompting.hints import Hints
from annotary.prompting.reply import (
    CUT_OFF,
    STOPPED,
    Manner,
    failure,
    match_label,
    probability,
    quoted,
)
from annotary.questions import Answer, Mark, Marked, Mention

_NONE = "no answer"


class ExcerptForm:
    def __init__(self, question: Mark, manner: Manner) -> None:
        self._question = question
        self._manner = manner
        self._forced = manner.forced and not question.free
        if manner.json:
            self._before, self._after, self._empty = '{"answer": "', '"}', ""
        else:
            self._before, self._after, self._empty = (
                echo(question) if self._forced else "",
                "",
                _NONE,
            )

    def describe(self) -> str:
        shape = 'JSON alone: {"answer": ...}' if self._manner.json else "the answer alone"
        parts = [f"Reply with {shape}. Copy the fewest words of the text that give it, exactly."]
        if self._question.free:
            parts.append("If no words of the text give it, answer briefly in your own.")
        if not self._question.required:
            parts.append(f'If there is no answer, write "{self._empty}".')
        return " ".join(parts)

    def pose(self) -> list[str]:
        return state_subject(self._question)

    def write(self, answers: Sequence[Answer]) -> str:
        text = self._question.passage.text
        said = [text[s.start : s.end] for s in answers[0].spans]
        said += [mention.text for mention in answers[0].ungrounded]
        piece = quote(said[0], self._manner.quoting) if said else self._empty
        return self._before + piece + self._after

    def schema(self) -> dict[str, Any] | None:
        return jsonish.closed({"answer": {"type": "string"}}) if self._manner.json else None

    def constraint(self, hints: Hints) -> Excerpt | None:
        if self._question.free:
            return None
        passage, empty = self._question.passage, None if self._question.required else self._empty
        return Excerpt(
            passage.text, passage.words, self._before, self._after, empty, self._manner.quoting
        )

    def read(self, reply: Reply, start: int) -> list[Answer]:
        question, label = self._question, self._question.labels[0].name
        if reply.finish == "length":
            return [failure(question, CUT_OFF, STOPPED)]
        if reply.places:
            score = probability(reply, 0, len(reply.text))
            return [Answer(spans=(Marked(*reply.places[0], label, score),), basis="probability")]
        said = self._said(reply.text[start:].strip())
        if said is None:
            message = f"The reply could not be read: {quoted(reply.text[start:])}"
            return [failure(question, "unreadable", message)]
        if not said.strip() or match_label(said, [_NONE]):
            if question.required:
                return [failure(question, "refused", "The model gave no answer.")]
            return [Answer()]
        near = question.focus[0].start if question.focus else None
        spans, absent = ground_each(question.passage, [Mention(said, label)], near)
        if absent and match_label(said, ["none", "unanswerable"]) and not question.required:
            return [Answer()]
        return [Answer(spans=tuple(spans), ungrounded=tuple(absent))]

    def _said(self, reply: str) -> str | None:
        found = [fields["answer"] for fields in jsonish.objects(reply) if "answer" in fields]
        if found and all(x == found[0] and not isinstance(x, list | dict) for x in found):
            return "" if found[0] is None else jsonish.text_of(found[0])
        if not self._manner.json:
            reply = reply.removeprefix(self._before.rstrip()).strip()
            return reply if reply and not found else None
        # Where JSON was asked for, only a piece of the passage is surely an answer.
        known = reply and (reply in self._question.passage.text or match_label(reply, [_NONE]))
        return reply if known else None
