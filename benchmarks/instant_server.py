"""A server that costs next to no time. It prints its port; give its latency in seconds.

It finds "Oslo" in every text, in the form that the client's prompt asks for.
"""

import asyncio
import json
import re
import sys

_REPLIES = {
    b"extraction": {"extractions": [{"place": "Oslo", "place_attributes": {}}]},
    b"Paragraph:": "1. Oslo | True | place | is a city",
    b"": {"entities": [{"text": "Oslo", "label": "place"}]},
}


def _response(reply: object) -> bytes:
    content = reply if isinstance(reply, str) else json.dumps(reply)
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": content},
        "finish_reason": "stop",
    }
    usage = {"prompt_tokens": 400, "completion_tokens": 20}
    for_anthropic = [{"type": "text", "text": content}]
    body = json.dumps({"choices": [choice], "content": for_anthropic, "usage": usage})
    head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    return f"{head}\r\n\r\n{body}".encode()


async def main(latency: float) -> None:
    responses = {sign: _response(reply) for sign, reply in _REPLIES.items()}

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                length = re.search(
                    rb"(?i)content-length: *(\d+)", await reader.readuntil(b"\r\n\r\n")
                )
                body = await reader.readexactly(int(length[1]) if length else 0)
                await asyncio.sleep(latency)
                writer.write(next(x for sign, x in responses.items() if sign in body))
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main(float(sys.argv[1])))
