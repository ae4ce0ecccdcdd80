"""A chat server on this machine that answers from a function, in place of a language model."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import NamedTuple


class Received(NamedTuple):
    path: str
    key: str | None
    body: dict

    @property
    def prompt(self) -> str:
        return self.body["messages"][-1]["content"]

    @property
    def products(self) -> list[dict[str, str]]:
        return [json.loads(text) for text in re.findall(r"^Product(?: \w)?: (.*)$", self.prompt, re.MULTILINE)]

    @property
    def options(self) -> list[str]:
        return re.findall(r"^\d+\. (.*)$", self.prompt, re.MULTILINE)


Refusal = tuple[int, dict[str, str]]  # a status and headers


@contextmanager
def chat_server(reply: Callable[[Received], str | Refusal]) -> Iterator[str]:
    """Yields its address."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            given = reply(Received(self.path, self.headers["Authorization"], body))
            status, headers = (200, {}) if isinstance(given, str) else given
            content = {"choices": [{"message": {"content": given}}]} if status == 200 else dict(self.headers)
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

        def log_message(self, *arguments: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
