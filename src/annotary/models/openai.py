"""`openai:NAME`: OpenAI's chat completions, and any server that speaks them."""

import json
import logging
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai

from annotary.errors import InputError, ModelError
from annotary.models.protocol import (
    Profile,
    Reply,
    Request,
    RequestError,
    TooLongError,
    TransientError,
    UnreachableError,
)

log = logging.getLogger(__name__)

_OPENAI = "https://api.openai.com/v1"
_NO_KEY = "unused"
_OWN_FIELDS = {"model", "messages", "stream"}
# What a server may refuse, with the words by which its message would name it.
_OPTIONAL = {
    "response_format": r"response_format|json_schema|structured output",
    "temperature": r"temperature",
    "max_completion_tokens": r"max_completion_tokens",
}
_TOO_LONG = re.compile(r"context.(length|size|window)|maximum context|prompt is too long", re.I)


class OpenAIModel:
    def __init__(self, name: str, base_url: str | None, params: Mapping[str, Any]) -> None:
        url = (base_url or os.environ.get("OPENAI_BASE_URL") or _OPENAI).rstrip("/")
        self._server = _without_secrets(url)
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not self._key and url == _OPENAI:
            raise ModelError(
                "OpenAI needs a key. Set it with: export OPENAI_API_KEY=...  "
                "For a server of your own, give --base-url."
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise ModelError("OPENAI_API_KEY holds characters that no key has. Set it again.")
        if reserved := sorted(params.keys() & _OWN_FIELDS):
            raise InputError(f'--param cannot set "{reserved[0]}". Leave it out.')
        self._name = name
        self._params = dict(params)
        self._refused: set[str] = set()
        self._client = openai.AsyncOpenAI(api_key=self._key or _NO_KEY, base_url=url, max_retries=0)
        identity = ["openai", self._server, urlsplit(url).query, name, self._params]
        self.profile = Profile(f"openai:{name}", json.dumps(identity, sort_keys=True))

    async def complete(self, request: Request) -> Reply:
        """A setting that the server refuses is left out, and stays out once that has worked."""
        refused = set(self._refused)
        while True:
            body = self._body(request, refused)
            try:
                response = await self._client.post(
                    "/chat/completions", body=body, cast_to=httpx2.Response
                )
            except openai.APIStatusError as error:
                if (setting := self._blamed(error, body)) is None:
                    raise self._explain(error) from None
                refused.add(setting)
            except openai.APIConnectionError as error:
                if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
                    raise UnreachableError(f"No server answers at {self._server}.") from None
                raise TransientError(f"{self._server} timed out or hung up.") from None
            else:
                for setting in sorted(refused - self._refused):
                    log.warning("The server does not take %s; going on without it.", setting)
                self._refused |= refused
                return self._read(response.text)

    async def close(self) -> None:
        await self._client.close()

    def _body(self, request: Request, refused: set[str]) -> dict[str, Any]:
        older = "max_completion_tokens" in refused or "max_tokens" in self._params
        body: dict[str, Any] = {
            "model": self._name,
            "messages": [message._asdict() for message in request.messages],
            "temperature": request.temperature,
            "max_tokens" if older else "max_completion_tokens": request.max_tokens,
        }
        if request.schema:
            schema = {"name": "answer", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        body = {key: value for key, value in body.items() if key not in refused} | self._params
        return {key: value for key, value in body.items() if value is not None}

    def _blamed(self, error: openai.APIStatusError, body: dict[str, Any]) -> str | None:
        if error.status_code in {400, 422, 500, 501} and not _TOO_LONG.search(error.response.text):
            for setting, words in _OPTIONAL.items():
                ours = setting in body and setting not in self._params
                if ours and re.search(words, error.response.text, re.I):
                    return setting
        return None

    def _explain(self, error: openai.APIStatusError) -> Exception:
        status = error.status_code
        detail = error.body.get("message") if isinstance(error.body, dict) else None
        said = (
            f"{self._server} answered {status}: {self._quote(str(detail or error.response.text))}"
        )
        if status in {401, 403}:
            return ModelError(f"{said} Check OPENAI_API_KEY, and that it may use this model.")
        if status in {404, 405}:
            return ModelError(f"{said} Check the model's name, and --base-url (often ends in /v1).")
        if status == 402 or "insufficient_quota" in {error.type, error.code}:
            return ModelError(f"{said} Add credit, then run the same command again.")
        if status in {408, 409, 429} or status >= 500:
            return TransientError(said, _retry_after(error.response.headers))
        if status == 413 or _TOO_LONG.search(error.response.text):
            return TooLongError(said)
        if error.param in self._params:
            return ModelError(f"{said} Check --param {error.param}.")
        return RequestError(said)

    def _read(self, response: str) -> Reply:
        try:
            completion = json.loads(self._redact(response))
            choice = completion["choices"][0]
            message, finish = choice.get("message") or {}, choice.get("finish_reason")
            text = message.get("refusal") or message.get("content") or ""
            usage = completion.get("usage") or {}
            refused = message.get("refusal") or finish == "content_filter"
            return Reply(
                text.encode(errors="replace").decode(),
                "refused" if refused else "length" if finish == "length" else "stop",
                input_tokens=usage.get("prompt_tokens") or 0,
                output_tokens=usage.get("completion_tokens") or 0,
            )
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise TransientError(
                f"{self._server} sent no chat completion, but: {self._quote(response)}"
            ) from None

    def _quote(self, text: str) -> str:
        return f'"{" ".join(self._redact(text).split())[:300]}".'.encode(errors="replace").decode()

    def _redact(self, text: str) -> str:
        # A short key is a placeholder such as "x" or "EMPTY", and may well occur in a text.
        return text.replace(self._key, "[key]") if len(self._key) >= 12 else text


def _without_secrets(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in {"http", "https"} and parts.hostname and parts.port != 0:
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    raise InputError("--base-url must be a web address such as http://localhost:8080/v1.")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None
