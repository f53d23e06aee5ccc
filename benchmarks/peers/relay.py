"""Stands between a system and the server: the same limit on replies for all, and one meter."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import NamedTuple

import httpx2


class Call(NamedTuple):
    prompt: str
    """The last message."""
    reply: str
    cut_off: bool
    tokens_in: int
    tokens_out: int


@contextmanager
def relay(server: str, most_tokens: int) -> Iterator[tuple[str, list[Call]]]:
    """The address to call, and the calls made so far."""
    calls: list[Call] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            body.pop("max_completion_tokens", None)
            body |= {"max_tokens": most_tokens, "temperature": 0}
            response = httpx2.post(f"{server}/v1/chat/completions", json=body, timeout=None)
            if response.is_success:
                (choice,), usage = response.json()["choices"], response.json()["usage"]
                said = choice["message"]["content"], choice["finish_reason"] == "length"
                tokens = usage["prompt_tokens"], usage["completion_tokens"]
                calls.append(Call(body["messages"][-1]["content"], *said, *tokens))
            self.send_response(response.status_code)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(response.content)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        Thread(target=listener.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{listener.server_port}/v1", calls
        finally:
            listener.shutdown()
