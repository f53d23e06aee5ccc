"""`openai:NAME`: OpenAI's chat completions, and any server that speaks them."""

import json
import os
import re
from collections.abc import AsyncIterator, Collection, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import parse_qsl, urlsplit

import httpx2
from pydantic_core import to_json

from annotary.models.batches import BatchFailedError, Result, batch_line, result_of
from annotary.models.protocol import Reply, Request
from annotary.models.sdk import batch_call, lines_of
from annotary.models.served import Body, Served, count, logprobs_of, valid, without_secrets

if TYPE_CHECKING:
    import openai

_OPENAI = "https://api.openai.com/v1"
_NO_KEY = "unused"
_HOSTS = {
    "openai": (r"(.+\.)?api\.openai\.com", ()),
    "azure": (r".+\.azure\.(com|us|cn)", ("AZURE_OPENAI_API_KEY",)),
    "google": (r"generativelanguage\.googleapis\.com", ("GEMINI_API_KEY", "GOOGLE_API_KEY")),
}
_OLLAMA_PORT = 11434
_REASONING = re.compile(r"(?:ft:)?(?:o\d|gpt-(?:[5-9]|\d\d(?<!35)))")
_ROOM_TO_REASON = 4096


class OpenAIModel(Served):
    provider = "openai"
    batch_limit = 50_000
    optional: ClassVar = {
        "response_format": r"response_format|json_schema|structured output",
        "temperature": r"temperature",
        "logprobs": r"log.?prob",
        "max_completion_tokens": r"max_completion_tokens",
    }

    def __init__(
        self, name: str, base_url: str | None, params: Mapping[str, Any], timeout: float
    ) -> None:
        self._url, self._timeout = base_url or os.environ.get("OPENAI_BASE_URL") or _OPENAI, timeout
        address = urlsplit(without_secrets(self._url))
        self.vendor = next(
            (x for x, y in _HOSTS.items() if re.fullmatch(y[0], address.hostname or "")), ""
        )
        variables = _HOSTS[self.vendor][1] if self.vendor else ()
        super().__init__(name, self._url, params, [*variables, "OPENAI_API_KEY"])
        self._reasons = bool(_REASONING.match(name)) and params.get("reasoning_effort") != "none"
        known = {
            "temperature": self._reasons,
            "logprobs": self._reasons or self.vendor == "google" or "logprobs" in params,
            "max_completion_tokens": address.port == _OLLAMA_PORT or "max_tokens" in params,
        }
        self.refused |= {setting for setting, refuses in known.items() if refuses}

    @cached_property
    def _http(self) -> httpx2.AsyncClient:
        import openai

        return openai.DefaultAioHttpClient(timeout=httpx2.Timeout(self._timeout, connect=5))

    @cached_property
    def _target(self) -> tuple[httpx2.URL, httpx2.Headers]:
        client = self._client
        url = client.base_url.join("chat/completions").copy_merge_params(urlsplit(self._url).query)
        headers = {**client.default_headers, "Authorization": f"Bearer {client.api_key}"}
        return url, httpx2.Headers({k: v for k, v in headers.items() if isinstance(v, str)})

    @cached_property
    def _client(self) -> "openai.AsyncOpenAI":
        import openai

        url, _, query = self._url.partition("?")
        return openai.AsyncOpenAI(
            api_key=self.key or _NO_KEY,
            base_url=url,
            default_query=dict(parse_qsl(query)),
            default_headers={"api-key": self.key} if self.vendor == "azure" else None,
            timeout=httpx2.Timeout(self._timeout, connect=5),
            max_retries=0,
            http_client=self._http,
        )

    def needs_key(self) -> bool:
        return bool(self.vendor)

    def room(self, request: Request) -> int:
        room = super().room(request)
        thinks = room == request.max_tokens and (self._reasons or self.vendor == "google")
        return room + _ROOM_TO_REASON * thinks

    def body(self, request: Request, refused: Collection[str]) -> Body:
        limit = "max_tokens" if "max_completion_tokens" in refused else "max_completion_tokens"
        body: Body = {
            "model": self.name,
            "messages": [message._asdict() for message in request.messages],
            "temperature": request.temperature,
            limit: self.room(request),
        }
        if "logprobs" not in refused:
            body |= {"logprobs": True, "top_logprobs": 1}
        if request.schema:
            schema = {"name": "answer", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        body = {key: value for key, value in body.items() if key not in refused} | self.params
        return {key: value for key, value in body.items() if value is not None}

    async def post(self, body: Body) -> httpx2.Response:
        """With the SDK's address, headers and connections. Its own call would double our time."""
        import aiohttp

        url, headers = self._target
        timeout = {"timeout": self._http.timeout.as_dict()}
        request = httpx2.Request(
            "POST", url, headers=headers, content=to_json(body), extensions=timeout
        )
        try:
            return await self._http.send(request)
        except (httpx2.HTTPError, aiohttp.ClientError) as error:
            # The SDK's transport reports a server that hung up as one that was never reached.
            unreached = aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError
            kind = (
                httpx2.ConnectError if isinstance(error.__cause__, unreached) else httpx2.ReadError
            )
            raise kind(str(error)) from None

    def parse(self, response: Any) -> Reply:
        choice, usage = response["choices"][0], response.get("usage") or {}
        message, finish = choice.get("message") or {}, choice.get("finish_reason")
        text = valid(message.get("refusal") or message.get("content") or "")
        refused = message.get("refusal") or finish == "content_filter"
        details = usage.get("prompt_tokens_details") or {}
        return Reply(
            text,
            "refused" if refused else "length" if finish == "length" else "stop",
            logprobs_of((choice.get("logprobs") or {}).get("content"), text),
            count(usage.get("prompt_tokens")),
            count(usage.get("completion_tokens")),
            cached_tokens=count(details.get("cached_tokens")),
            written_tokens=count(details.get("cache_write_tokens")),
        )

    async def close(self) -> None:
        if "_client" in vars(self):
            await self._client.close()

    async def submit(self, requests: Iterable[tuple[str, str]]) -> str:
        content = "".join(batch_line(key, body) for key, body in requests).encode()
        with batch_call(self):
            file = await self._client.files.create(
                file=("annotary.jsonl", content), purpose="batch"
            )
            batch = await self._client.batches.create(
                input_file_id=file.id, endpoint="/v1/chat/completions", completion_window="24h"
            )
        return batch.id

    async def collect(self, id: str) -> AsyncIterator[Result] | None:
        with batch_call(self):
            batch = await self._client.batches.retrieve(id)
        if batch.status not in {"completed", "failed", "expired", "cancelled"}:
            return None
        if batch.status == "failed":
            reasons = (batch.errors and batch.errors.data) or []
            raise BatchFailedError(str(reasons[0].message) if reasons else "No reason was given.")
        return self._results(filter(None, [batch.output_file_id, batch.error_file_id]))

    async def _results(self, files: Iterable[str]) -> AsyncIterator[Result]:
        for file in files:
            with batch_call(self):
                async with self._client.files.with_streaming_response.content(file) as response:
                    async for line in lines_of(response.iter_bytes()):
                        yield result_of(json.loads(line))
