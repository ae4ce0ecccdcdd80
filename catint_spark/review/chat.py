"""A client for a language model behind an OpenAI-compatible address."""

import json
import re
import time
from datetime import UTC, datetime
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from catint_spark.errors import UserError
from catint_spark.feeds.retry import seconds_to_wait

ATTEMPTS = 5
FIRST_WAIT, LONGEST_WAIT = 1.0, 600.0  # seconds
TIMEOUT = 180
MAX_BYTES = 2**20
_BUSY = {408, 429, 500, 502, 503, 504}
_THIS_MACHINE = {"localhost", "127.0.0.1", "::1"}


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would carry the key and the products to an address that the user did not name."""

    def redirect_request(self, *arguments: Any) -> None:
        return None


class ChatClient:
    def __init__(self, url: str, model: str, key: str | None = None) -> None:
        try:
            parts = urlsplit(url)
            is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_valid = False
        if not is_valid or parts.username or re.search(r"[^!-~]", url):
            raise UserError(
                "--url must be an address such as http://localhost:11434/v1, with no user or password in it."
            )
        if key and parts.scheme == "http" and parts.hostname not in _THIS_MACHINE:
            raise UserError(f"The key would travel to {parts.hostname} unencrypted. Use https, or unset the key.")
        if key and re.search(r"[^!-~]", key):
            raise UserError("The key holds a space or another character that no key has.")
        path = parts.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self.url, self.host, self.model, self.key = parts._replace(path=path).geturl(), parts.netloc, model, key
        self.options: dict[str, Any] = {"temperature": 0, "max_tokens": 512}
        self._not_before = 0.0  # shared by the threads, so that all of them honour one Retry-After

    def reply(self, instruction: str, question: str) -> str:
        messages = [{"role": "system", "content": instruction}, {"role": "user", "content": question}]
        for attempt in range(ATTEMPTS):
            time.sleep(max(self._not_before - time.monotonic(), 0))
            options, wait = self.options, FIRST_WAIT * 2**attempt
            try:
                return self._content(self._post({"model": self.model, "messages": messages} | options))
            except HTTPError as error:
                cause = f"answered {error.code}: {self._excerpt(error.read(MAX_BYTES))}"
                if error.code == 400 and options:  # some models refuse every option
                    self.options, wait = {}, 0
                elif error.code not in _BUSY:
                    break
                elif (asked := seconds_to_wait(error.headers.get("Retry-After", ""), datetime.now(UTC))) is not None:
                    wait = asked
            except (OSError, HTTPException) as error:
                cause = f"can't be reached: {getattr(error, 'reason', error)}"
            if wait > LONGEST_WAIT:
                cause = f"asks for a wait of {wait:,.0f} seconds"
                break
            self._not_before = max(self._not_before, time.monotonic() + wait)
        raise UserError(f"{self.host} {cause}")

    def _post(self, body: dict[str, Any]) -> bytes:
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {self.key}"} if self.key else {})
        request = Request(self.url, json.dumps(body).encode(), headers)
        with build_opener(_NoRedirects).open(request, timeout=TIMEOUT) as response:
            return response.read(MAX_BYTES)

    def _content(self, response: bytes) -> str:
        try:
            content = json.loads(response)["choices"][0]["message"]["content"] or ""
            return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise UserError(f"{self.host} gave no chat completion, but: {self._excerpt(response)}") from None

    def _excerpt(self, body: bytes) -> str:
        text = body.decode(errors="replace")
        text = text.replace(self.key, "***") if self.key else text
        return "".join(filter(str.isprintable, " ".join(text.split())))[:300]
