"""What all providers over HTTP share: settings that a server refuses, its errors, and the key."""

import json
import logging
import os
import re
import time
from abc import ABC, abstractmethod
from codecs import getincrementaldecoder
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, ClassVar
from urllib.parse import urlsplit

import httpx2

from annotary.errors import InputError, ModelError
from annotary.models.protocol import (
    LostReplyError,
    Profile,
    RateLimitError,
    Reply,
    Request,
    RequestError,
    TooLongError,
    TransientError,
    UnreachableError,
)

log = logging.getLogger(__name__)

Body = dict[str, Any]

_OWN_FIELDS = {"model", "messages", "system", "stream"}
_TOO_LONG = re.compile(r"context.(length|size|window)|maximum context|prompt is too long", re.I)
_NO_CREDIT = {
    "insufficient_quota",
    "credit_balance_exhausted",
    "project_spend_limit_exceeded",
    "billing_error",
}
_MALFORMED = ValueError, LookupError, TypeError, AttributeError, RecursionError


class Served(ABC):
    provider: ClassVar[str]
    vendor: str
    """Whose list of prices applies, if that is known."""
    optional: ClassVar[Mapping[str, str]]
    """What a server may refuse, with the words by which its message would name it."""

    def __init__(
        self, name: str, url: str, params: Mapping[str, Any], variables: Iterable[str]
    ) -> None:
        """The key is in the first of the environment's `variables` that is set."""
        self.name, self.server, self.params = name, without_secrets(url), dict(params)
        variables = list(variables)
        self.variable = next((x for x in variables if os.environ.get(x, "").strip()), variables[0])
        self.key = os.environ.get(self.variable, "").strip()
        if not (self.key.isascii() and self.key.isprintable()):
            raise ModelError(f"{self.variable} holds characters that no key has. Set it again.")
        if reserved := sorted(params.keys() & _OWN_FIELDS):
            raise InputError(f'--param cannot set "{reserved[0]}". Leave it out.')
        self.refused: set[str] = set()
        identity = [self.provider, self.server, urlsplit(url).query, name, self.params]
        self.profile = Profile(f"{self.provider}:{name}", json.dumps(identity, sort_keys=True))

    @abstractmethod
    def body(self, request: Request, refused: Collection[str]) -> Body: ...

    @abstractmethod
    async def post(self, body: Body) -> httpx2.Response:
        """The response, whatever its status. Raises httpx2's errors."""

    @abstractmethod
    def parse(self, response: Any) -> Reply: ...

    @abstractmethod
    async def close(self) -> None: ...

    def needs_key(self) -> bool:
        return False

    def require_key(self) -> None:
        if self.needs_key() and not self.key:
            raise ModelError(
                f"{self.server} needs a key. Set it with: export {self.variable}=...  "
                "For a server of your own, give --base-url."
            )

    def room(self, request: Request) -> int:
        """The most tokens that the reply can be billed for."""
        given = (self.params.get(x) for x in ("max_completion_tokens", "max_tokens", "num_predict"))
        return next((x for x in given if type(x) is int and x > 0), request.max_tokens)

    async def complete(self, request: Request) -> Reply:
        """A setting that the server refuses is left out, and stays out once that has worked."""
        refused = set(self.refused)
        while True:
            try:
                response = await self.post(body := self.body(request, refused))
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                raise UnreachableError(f"No server answers at {self.server}.") from None
            except httpx2.HTTPError:
                raise LostReplyError(f"{self.server} timed out or hung up.") from None
            if response.is_success or (setting := self._blamed(response, body)) is None:
                break
            refused.add(setting)
        reply = self.read(response.status_code, response.text, response.headers)
        for setting in sorted(refused - self.refused):
            log.warning("The server does not take %s; going on without it.", setting)
        self.refused |= refused
        return reply

    def read(self, status: int, text: str, headers: Mapping[str, str]) -> Reply:
        """The reply in a response, or else the error that it stands for."""
        # A short key is a placeholder such as "x" or "EMPTY", and may well occur in a text.
        text = text.replace(self.key, "[key]") if len(self.key) >= 12 else text
        if status >= 300:
            return self._refusal(status, text, headers)
        try:
            return self.parse(json.loads(text))
        except _MALFORMED:
            raise LostReplyError(f"{self.server} sent no completion, but: {_quote(text)}") from None

    def _blamed(self, response: httpx2.Response, body: Body) -> str | None:
        if response.status_code in {400, 422, 500, 501} and not _TOO_LONG.search(response.text):
            for setting, words in self.optional.items():
                ours = setting in body and setting not in self.params
                if ours and re.search(words, response.text, re.I):
                    return setting
        return None

    def _refusal(self, status: int, text: str, headers: Mapping[str, str]) -> Reply:
        """A quota is told from a rate limit by its code, never by its wording."""
        error = _error_in(text)
        message = str(error.get("message") or text)
        codes = {str(error.get("type")), str(error.get("code"))}
        said = f"{self.server} answered {status}: {_quote(message)}"
        if "content_filter" in codes:
            return Reply(valid(message), "refused")
        if status in {401, 403} or (status == 400 and "API_KEY_INVALID" in text):
            raise ModelError(f"{said} Check {self.variable}, and that it may use this model.")
        if status in {404, 405} or status < 400:
            raise ModelError(
                f"{said} Check the model's name and --base-url (for openai:, often …/v1)."
            )
        if status == 402 or codes & _NO_CREDIT or (status == 400 and "credit balance" in message):
            raise ModelError(f"{said} Add credit, then run the same command again.")
        if status == 413 or (status != 429 and _TOO_LONG.search(text)):
            raise TooLongError(said)
        if status in {408, 409, 429} or status >= 500:
            kind = RateLimitError if status == 429 else TransientError
            raise kind(said, _retry_after(headers, text))
        if (setting := str(error.get("param"))) in self.params:
            raise ModelError(f"{said} Check --param {setting}.")
        raise RequestError(said)


def valid(text: str) -> str:
    """JSON can spell half a surrogate pair, which no file can hold."""
    return text.encode(errors="replace").decode()


def count(value: Any) -> int:
    return value if type(value) is int and value > 0 else 0


def logprobs_of(tokens: Any, text: str) -> tuple[tuple[str, float], ...]:
    """The pieces of the text, if the tokens end with it: reasoning may have come before."""
    try:
        data = [bytes(x.get("bytes") or valid(x["token"]).encode()) for x in tokens]
        start = b"".join(data).rindex(whole := text.encode())
        pieces, at, decoder = [], -start, getincrementaldecoder("utf-8")()
        for piece, token in zip(data, tokens, strict=True):
            if at + len(piece) > 0 and at < len(whole):
                said = decoder.decode(whole[max(at, 0) : at + len(piece)])
                pieces.append((said, round(max(min(float(token["logprob"]), 0), -99), 5)))
            at += len(piece)
    except _MALFORMED:
        return ()
    return tuple(pieces)


def without_secrets(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in {"http", "https"} and parts.hostname and parts.port != 0:
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")
    raise InputError("--base-url must be a web address such as http://localhost:8080/v1.")


def _error_in(text: str) -> dict[str, Any]:
    """Gemini wraps its error in an array, Ollama's is a string, and vLLM's may be bare."""
    with suppress(*_MALFORMED):
        body = json.loads(text)
        body = body[0] if isinstance(body, list) else body
        error = body.get("error", body)
        return error if isinstance(error, dict) else {"message": error}
    return {}


def _quote(text: str) -> str:
    return valid(f'"{" ".join(text.split())[:300]}".')


def _retry_after(headers: Mapping[str, str], text: str) -> float | None:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    delay = re.search(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"', text)
    return float(delay[1]) if delay else None
