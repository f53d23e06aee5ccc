"""The one retry layer: a few tries with growing, jittered waits, or as long as the server asks."""

from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    stop_after_attempt,
    wait_exponential,
    wait_random,
)

from annotary.errors import ModelError
from annotary.models.protocol import (
    Model,
    Reply,
    Request,
    RequestError,
    TransientError,
    UnreachableError,
)

ATTEMPTS = 5
LONGEST_WAIT = 120

_backoff = wait_exponential(multiplier=0.4) + wait_random(0, 0.4)


class Retrying:
    def __init__(self, model: Model) -> None:
        self.profile = model.profile
        self._model = model

    async def complete(self, request: Request) -> Reply:
        attempts = AsyncRetrying(
            retry=retry_if_exception(_may_pass),
            stop=stop_after_attempt(ATTEMPTS),
            wait=_wait,
            reraise=True,
        )
        try:
            return await attempts(self._model.complete, request)
        except UnreachableError as error:
            raise ModelError(f"{error} Check that it is running, and check --base-url.") from None
        except TransientError as error:
            made = attempts.statistics["attempt_number"]
            raise RequestError(f"{error} (attempts: {made})") from None

    async def close(self) -> None:
        await self._model.close()


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, TransientError) and (error.retry_after or 0) <= LONGEST_WAIT


def _wait(state: RetryCallState) -> float:
    asked = getattr(state.outcome and state.outcome.exception(), "retry_after", None)
    return max(_backoff(state), asked or 0)
