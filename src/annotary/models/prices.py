"""What tokens cost. A price that is not known is None, never zero."""

from contextlib import suppress
from typing import Any, NamedTuple

from annotary.models.protocol import Reply

_MILLION = 1_000_000
_SAMPLE = 1000


class Tokens(NamedTuple):
    input: float = 0
    output: float = 0
    cached: float = 0
    written: float = 0
    """Of the input, what was read from the provider's prompt cache and what was written to it."""

    @classmethod
    def of(cls, reply: Reply) -> "Tokens":
        return cls(
            reply.input_tokens, reply.output_tokens, reply.cached_tokens, reply.written_tokens
        )

    def plus(self, other: "Tokens") -> "Tokens":
        return Tokens(*(a + b for a, b in zip(self, other, strict=True)))


class Price(NamedTuple):
    """Dollars for a million tokens."""

    input: float
    output: float
    cached: float
    written: float

    def cost(self, tokens: Tokens) -> float:
        plain = max(tokens.input - tokens.cached - tokens.written, 0)
        return sum(a * b for a, b in zip(self, (plain, *tokens[1:]), strict=True)) / _MILLION

    def most(self, input: int, output: int) -> float:
        return (max(self.input, self.written) * input + self.output * output) / _MILLION


def list_price(name: str, url: str, vendor: str, batch: bool) -> Price | None:
    """The price at this address or, behind a proxy, the vendor's for a model of this name."""
    from genai_prices import Usage, calc_price

    samples = [
        Usage(input_tokens=_SAMPLE),
        Usage(output_tokens=_SAMPLE),
        Usage(input_tokens=_SAMPLE, cache_read_tokens=_SAMPLE),
        Usage(input_tokens=_SAMPLE, cache_write_tokens=_SAMPLE),
    ]
    context: Any = {"price_context": {"processing": "batch"}} if batch else {}
    sellers: list[Any] = [{"provider_api_url": url}, {"provider_id": vendor}]
    for seller in sellers:
        with suppress(LookupError):
            costs = (calc_price(usage, name, **seller, **context).total_price for usage in samples)
            price = Price(*(float(cost) * _MILLION / _SAMPLE for cost in costs))
            return price if price.input or price.output else None
    return None
