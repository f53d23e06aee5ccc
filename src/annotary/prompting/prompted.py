"""The answerer that asks a language model, and recovers when prompt or reply does not fit."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from annotary.concurrency import together
from annotary.models.protocol import Model, Reply, Request, RequestError, TooLongError
from annotary.prompting.cues import Cues
from annotary.prompting.prompt import write_request
from annotary.prompting.reply import CUT_OFF, failure, read_answer
from annotary.prompting.style import Style
from annotary.questions import Answer, Mark, Question, combine
from annotary.retrieval.demonstrations import Demonstrations

_MORE_ROOM = 4
_MAX_SPLITS = 6


class Prompted:
    def __init__(
        self,
        model: Model,
        style: Style,
        demonstrations: Demonstrations,
        cues: Cues | None,
        concurrency: int,
    ) -> None:
        self._model = model
        self._style = style
        self._demonstrations = demonstrations
        self._cues = cues
        self._turns = asyncio.Semaphore(concurrency)

    async def answer(self, questions: Sequence[Question]) -> list[Answer]:
        return await together(map(self._answer_in_turn, questions))

    async def _answer_in_turn(self, question: Question) -> Answer:
        async with self._turns:
            return await self._answer(question, _MAX_SPLITS)

    async def _answer(self, question: Question, splits: int) -> Answer:
        """When the prompt is too long, drop the demonstrations by halves, then split the text."""
        lessons = self._demonstrations.choose(question)
        notes: tuple[str, ...] = ()
        while True:
            request = write_request(question, lessons, self._style, self._cues)
            try:
                answer = await self._ask(question, request)
            except TooLongError as error:
                if not lessons:
                    return await self._answer_in_halves(question, splits, error)
                lessons = lessons[(len(lessons) + 1) // 2 :]  # The best come last.
                notes = ("Demonstrations were dropped to fit the model's context.",)
            except RequestError as error:
                return failure(question, "request_failed", str(error))
            else:
                return replace(answer, notes=notes)

    async def _answer_in_halves(self, question: Question, splits: int, why: Exception) -> Answer:
        whole = question.passage
        if not (isinstance(question, Mark) and splits and len(whole.words) > 2) or question.focus:
            return failure(question, "too_long", str(why))
        parts = []
        for half in whole.halves():
            parts.append(
                (half, answer := await self._answer(replace(question, passage=half), splits - 1))
            )
            if any(problem.kind == "too_long" for problem in answer.problems) and not answer.spans:
                return failure(question, "too_long", str(why))  # No smaller part will fit either.
        answer = combine(parts, whole.offset)
        return replace(answer, notes=(*answer.notes, "A passage was split to fit the context."))

    async def _ask(self, question: Question, request: Request) -> Answer:
        """A reply that is cut off gets one more try, with more room."""
        first = await self._send(question, request, acceptable={CUT_OFF})
        if all(problem.kind != CUT_OFF for problem in first.problems):
            return first
        roomier = replace(request, max_tokens=request.max_tokens * _MORE_ROOM)
        try:
            second = await self._send(question, roomier, acceptable=set())
        except RequestError:
            return first
        best = first if second.problems and len(first.spans) > len(second.spans) else second
        return replace(best, requests=first.requests + second.requests)

    async def _send(self, question: Question, request: Request, acceptable: set[str]) -> Answer:
        """A stored reply is asked for again unless its only problems are acceptable."""

        def usable(reply: Reply) -> bool:
            problems = read_answer(question, reply, self._style).problems
            return {problem.kind for problem in problems} <= acceptable

        reply = await self._model.complete(replace(request, usable=usable))
        answer = read_answer(question, reply, self._style)
        return replace(answer, requests=(request.key(self._model.profile.identity),))
