"""Count what is asked of a model, and hold the requests in flight to a limit."""

import asyncio
from dataclasses import dataclass

from annotary.models.protocol import Model, Reply, Request


@dataclass
class Usage:
    """Replies from the cache count too, with the tokens that they first took."""

    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


class Metered:
    def __init__(self, model: Model, usage: Usage, concurrency: int) -> None:
        self.profile = model.profile
        self._model, self._usage = model, usage
        self._turns = asyncio.Semaphore(concurrency)

    async def complete(self, request: Request) -> Reply:
        async with self._turns:
            reply = await self._model.complete(request)
        self._usage.requests += 1
        self._usage.input_tokens += reply.input_tokens
        self._usage.output_tokens += reply.output_tokens
        return reply

    async def close(self) -> None:
        await self._model.close()
