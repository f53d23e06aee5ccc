"""The answerer that asks a language model, and recovers when prompt or reply does not fit."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass, replace
from typing import Any

from annotary.concurrency import together
from annotary.models.protocol import Model, Reply, Request, RequestError, TooLongError
from annotary.prompting.hints import Hints
from annotary.prompting.prompt import read_reply, write_request
from annotary.prompting.reply import CUT_OFF, Manner, failure
from annotary.questions import (
    Answer,
    Choose,
    Example,
    Exchange,
    Lesson,
    Mark,
    Question,
    combine,
    groups,
    noting,
)
from annotary.retrieval.demonstrations import Demonstrations, Shown
from annotary.text.passages import Passage

_MORE_ROOM = 4
_MAX_SPLITS = 6

Group = Sequence[Question]


@dataclass(frozen=True)
class Aids:
    """What a recipe adds to a prompt, on first use. Each gives None where the model failed."""

    explain: Callable[[Shown], Coroutine[Any, Any, Example | None]] | None = None
    tag: Callable[[Passage], Coroutine[Any, Any, Passage | None]] | None = None


class Prompted:
    def __init__(
        self,
        model: Model,
        manner: Manner,
        demonstrations: Demonstrations,
        hints: Hints,
        concurrency: int,
        aids: Aids | None = None,
    ) -> None:
        self._aids = aids or Aids()
        self._model = model
        self._manner = manner
        self._demonstrations = demonstrations
        self._hints = hints
        self._turns = asyncio.Semaphore(concurrency)

    async def answer(self, questions: Sequence[Question]) -> list[Answer]:
        answered = await together(self._answer_in_turn(questions[x]) for x in groups(questions))
        return [answer for answers in answered for answer in answers]

    async def _answer_in_turn(self, group: Group) -> list[Answer]:
        async with self._turns:
            return await self._answer(group, _MAX_SPLITS)

    async def _answer(self, group: Group, splits: int) -> list[Answer]:
        """When the prompt is too long, drop the demonstrations by halves, then split the work."""
        group, examples, notes = await self._prepare(group)
        while True:
            request = write_request(group, examples, self._manner, self._hints)
            try:
                answers = await self._ask(group, request)
            except TooLongError as error:
                if not examples:
                    return await self._answer_in_halves(group, splits, error)
                examples = examples[(len(examples) + 1) // 2 :]  # The best come last.
                notes["Demonstrations were dropped to fit the model's context."] = None
            except RequestError as error:
                return [failure(question, "request_failed", str(error)) for question in group]
            else:
                return [noting(answer, *notes) for answer in answers]

    async def _prepare(self, group: Group) -> tuple[Group, list[Example], dict[str, None]]:
        shown, notes = self._demonstrations.choose(group), dict[str, None]()
        examples = [x.example for x in shown]
        if explain := self._aids.explain:
            examples = [x for x in await together(map(explain, shown)) if x]
            if len(examples) < len(shown):
                notes["Demonstrations for which the model wrote no reason were dropped."] = None
        if tag := self._aids.tag:
            passages = [group[0].passage, *(x[0].question.passage for x in examples)]
            tagged = await together(map(tag, passages))
            if not all(tagged):
                notes["Some texts were shown without parts of speech, as tagging failed."] = None
            group = [replace(x, passage=tagged[0] or x.passage) for x in group]
            examples = [
                [Lesson(replace(x.question, passage=passage), x.answer) for x in example]
                if passage
                else example
                for example, passage in zip(examples, tagged[1:], strict=True)
            ]
        return group, examples, notes

    async def _answer_in_halves(self, group: Group, splits: int, why: Exception) -> list[Answer]:
        question, whole = group[0], group[0].passage
        too_long = [failure(question, "too_long", str(why)) for question in group]
        if splits and len(group) > 1 and isinstance(question, Choose) and not question.pointer:
            first = await self._answer(group[: len(group) // 2], splits - 1)
            if _too_long(first[0]):
                return too_long
            return first + await self._answer(group[len(first) :], splits - 1)
        if not (isinstance(question, Mark) and splits and len(whole.words) > 2) or question.focus:
            return too_long
        parts = []
        for half in whole.halves():
            (answer,) = await self._answer([replace(question, passage=half)], splits - 1)
            if _too_long(answer):
                return too_long  # No smaller part will fit either.
            parts.append((half, answer))
        answer = combine(parts, whole.offset)
        return [noting(answer, "A passage was split to fit the context.")]

    async def _ask(self, group: Group, request: Request) -> list[Answer]:
        """A reply that is cut off gets one more try, with more room."""
        first = await self._send(group, request, acceptable={CUT_OFF})
        if CUT_OFF not in _kinds(first):
            return first
        roomier = replace(request, max_tokens=request.max_tokens * _MORE_ROOM)
        try:
            second = await self._send(group, roomier, acceptable=set())
        except RequestError:
            return first
        best = first if _kinds(second) and _yield(first) > _yield(second) else second
        return [replace(x, requests=first[0].requests + second[0].requests) for x in best]

    async def _send(self, group: Group, request: Request, acceptable: set[str]) -> list[Answer]:
        """A stored reply is asked for again unless its only problems are acceptable."""

        def usable(reply: Reply) -> bool:
            return _kinds(read_reply(group, reply, self._manner)) <= acceptable

        reply = await self._model.complete(replace(request, usable=usable))
        sent = (Exchange(request.key(self._model.profile.identity), request.messages, reply.text),)
        return [replace(x, requests=sent) for x in read_reply(group, reply, self._manner)]


def _kinds(answers: list[Answer]) -> set[str]:
    return {problem.kind for answer in answers for problem in answer.problems}


def _yield(answers: list[Answer]) -> int:
    return sum(len(answer.spans) + bool(answer.chosen) for answer in answers)


def _too_long(answer: Answer) -> bool:
    return "too_long" in _kinds([answer]) and not answer.spans
