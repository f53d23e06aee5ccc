"""A model with all that wraps it: the cache, the meter, and either retries or rounds of batches."""

import asyncio
import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache as remembered
from functools import partial
from operator import attrgetter
from os import PathLike
from pathlib import Path
from typing import Any

from annotary.errors import InputError
from annotary.models.batches import BatchAPI
from annotary.models.budget import Budget
from annotary.models.cache import Cache
from annotary.models.limiter import Limiter
from annotary.models.meter import Usage
from annotary.models.prices import Price, list_price
from annotary.models.protocol import Model, Reply, Request
from annotary.models.retries import Retrying
from annotary.models.rounds import Rounds
from annotary.models.served import Served
from annotary.models.spec import TIMEOUT, open_model

log = logging.getLogger(__name__)

_MAX_CONCURRENCY = 1000
_FREE = Price(0, 0, 0, 0)


@dataclass(frozen=True, kw_only=True)
class Terms:
    """How a model may be used. Each is an argument of `Annotator`."""

    base_url: str | None = None
    params: Mapping[str, Any] | None = None
    cache: bool | str | PathLike[str] = True
    concurrency: int | None = None
    timeout: float = TIMEOUT
    rpm: float | None = None
    tpm: float | None = None
    budget: float | None = None
    price: tuple[float, float] | None = None
    batch: bool = False
    batch_in: str | PathLike[str] | None = None
    batch_out: str | PathLike[str] | None = None

    def __post_init__(self) -> None:
        if self.concurrency is not None and not 1 <= self.concurrency <= _MAX_CONCURRENCY:
            raise InputError(f"concurrency must be between 1 and {_MAX_CONCURRENCY:,}.")
        for name in "timeout", "rpm", "tpm":
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise InputError(f"{name} must be a number above 0.")
        if self.budget is not None and not 0 <= self.budget < math.inf:
            raise InputError("budget must be a number of dollars, 0 or more.")
        if self.price and not (len(self.price) == 2 and all(0 <= x < math.inf for x in self.price)):
            raise InputError(
                "price must be the dollars for a million tokens in and out, as in 0.4,1.6."
            )
        if self.batch and (self.batch_in or self.batch_out):
            raise InputError("--batch uses the provider's API, and batch files do not. Give one.")
        if self.in_rounds and not self.cache:
            raise InputError("A batch's replies are kept in the cache. Leave out --no-cache.")

    @property
    def in_rounds(self) -> bool:
        return bool(self.batch or self.batch_in or self.batch_out)

    def open(self, model: str | Model) -> Model:
        if not isinstance(model, str):
            return model
        return open_model(model, self.base_url, self.params or {}, self.timeout)

    def open_cache(self) -> Cache | None:
        if not self.cache:
            return None
        return Cache(None if self.cache is True else Path(self.cache).expanduser())

    def price_of(self, model: Model) -> Price | None:
        if self.price:
            input, output = (dollars / 2 if self.batch else dollars for dollars in self.price)
            return Price(input, output, input, input)
        if isinstance(model, Served):
            return list_price(model.name, model.server, model.vendor or model.provider, self.batch)
        return _FREE if model.profile.constrains else None


class Service:
    def __init__(self, model: str | Model, terms: Terms) -> None:
        self._model = model = terms.open(model)
        self._terms, self.profile, self.in_rounds = terms, model.profile, terms.in_rounds
        if isinstance(model, Served) and (terms.batch or not terms.in_rounds):
            model.require_key()
        self.usage = Usage(price=remembered(partial(terms.price_of, model)))
        self.concurrency = terms.concurrency or (64 if model.profile.constrains else 8)
        self.budget = self._budget()
        _check_rounds(model, terms)
        self.cache = terms.open_cache()
        self._rounds: Rounds | None = None
        if terms.in_rounds and isinstance(model, Served) and self.cache:
            api = model if terms.batch and isinstance(model, BatchAPI) else None
            out = Path(terms.batch_out) if terms.batch_out else None
            self._rounds = Rounds(model, self.cache, self.usage, self.budget, api, out)
        self._send = Retrying(model, Limiter(terms.rpm, terms.tpm), self.budget)
        self._turns = asyncio.Semaphore(self.concurrency)
        self._in_flight: dict[str, asyncio.Task[Reply]] = {}

    async def begin(self) -> None:
        """Take in the replies of earlier rounds."""
        if not self._rounds:
            return
        if self._terms.batch_in:
            path = Path(self._terms.batch_in)
            if self._terms.batch_out and not path.exists():
                log.info("There are no replies in %s yet.", path)
            else:
                self._rounds.read(path)
        await self._rounds.collect()

    async def finish(self) -> None:
        """Raises PausedError if replies are pending."""
        if self._rounds:
            await self._rounds.finish()

    async def complete(self, request: Request) -> Reply:
        key, hit = request.key(self.profile.identity), True
        reply = self.cache.reply(key) if self.cache else None
        if reply is None or not request.usable(reply):
            if self._rounds:
                reply = await self._rounds(request)
            else:
                if not (hit := key in self._in_flight):
                    self._in_flight[key] = asyncio.create_task(self._fetch(key, request))
                    self._in_flight[key].add_done_callback(partial(self._landed, key))
                reply = await asyncio.shield(self._in_flight[key])
        self.usage.use(reply, hit)
        return reply

    async def close(self) -> None:
        await self._model.close()
        for part in filter(None, [self._rounds, self.cache]):
            part.close()

    async def _fetch(self, key: str, request: Request) -> Reply:
        async with self._turns:
            reply = await self._send(request)
            self.usage.bill(reply)
            if self.cache:
                self.cache.store_reply(key, self.profile.name, reply)
        return reply

    def _landed(self, key: str, task: asyncio.Task[Reply]) -> None:
        del self._in_flight[key]
        if not task.cancelled():
            task.exception()  # Whoever asked may have given up, and asyncio would log it.

    def _budget(self) -> Budget | None:
        if self._terms.budget is None:
            return None
        if (price := self.usage.price()) is None:
            raise InputError(
                f"The price of {self.profile.name} is unknown, so no budget can be kept. Give the "
                "dollars for a million tokens in and out, as in --price 0.4,1.6."
            )
        room = self._model.room if isinstance(self._model, Served) else attrgetter("max_tokens")
        return Budget(self._terms.budget, price, room)


def _check_rounds(model: Model, terms: Terms) -> None:
    if terms.batch and not isinstance(model, BatchAPI):
        raise InputError("--batch needs an openai: or an anthropic: model.")
    if (terms.batch_in or terms.batch_out) and not model.profile.name.startswith("openai:"):
        raise InputError(
            "Batch files are in OpenAI's format. Give --model openai:NAME, with the name that your "
            "engine knows. It needs no key."
        )
