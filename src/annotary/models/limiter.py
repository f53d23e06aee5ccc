"""One pace for all of a job's requests."""

from asyncio import Lock, sleep
from time import monotonic

from annotary.models.protocol import Reply, Request
from annotary.models.tokens import estimate_reply, estimate_tokens


class Limiter:
    """Requests are spaced evenly, as providers also enforce their limits over parts of a minute."""

    def __init__(self, rpm: float | None = None, tpm: float | None = None) -> None:
        self._a_request, self._a_token = (60 / limit if limit else 0 for limit in (rpm, tpm))
        self._paused = self._next_request = self._next_token = 0.0
        self._queue = Lock()

    def pause(self, seconds: float) -> None:
        self._paused = max(self._paused, monotonic() + seconds)

    async def wait(self, request: Request) -> int:
        """Gives the tokens that it has counted for the request."""
        tokens = estimate_tokens(request.messages) + estimate_reply(request) if self._a_token else 0
        async with self._queue:
            while (
                wait := max(self._paused, self._next_request, self._next_token) - monotonic()
            ) > 0:
                await sleep(wait)
            now = monotonic()
            self._next_request, self._next_token = (
                now + self._a_request,
                now + tokens * self._a_token,
            )
        return tokens

    def correct(self, counted: int, reply: Reply) -> None:
        if reply.input_tokens:
            self._next_token += (reply.input_tokens + reply.output_tokens - counted) * self._a_token
