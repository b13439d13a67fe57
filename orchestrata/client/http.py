"""Requests to one repository's API, retried safely.

This module uses urllib, as importing httpx would double the time that a command takes to start.
"""

import json
import os
import time
from collections.abc import Iterator
from http.client import HTTPException
from typing import Any, Self
from urllib.error import HTTPError
from urllib.parse import quote, urlencode
from urllib.request import ProxyHandler, Request, build_opener

from orchestrata.addresses import is_on_this_machine
from orchestrata.client.errors import error_for, local_error

RETRY_PAUSES = (0.2, 0.5, 1.5)
_VARIABLES = ("ORCHESTRATA_URL", "ORCHESTRATA_TOKEN", "ORCHESTRATA_REPO")
_PASSING = (502, 503, 504)


class Connection:
    def __init__(self, url: str, token: str, repo: str, *, timeout: float = 150) -> None:
        self.url, self.token, self.repo = url.strip().rstrip("/"), token.strip(), repo.strip()
        if not self.url.startswith(("http://", "https://")) or "@" in self.url:
            raise local_error("invalid", "The server's URL must look like http://127.0.0.1:8000.")
        if not (self.token.isascii() and self.token.isprintable()):
            raise local_error(
                "unauthorized", "The token has characters that no token has.", "Copy it again."
            )
        self._root = f"{self.url}/api/v1/repos/{quote(self.repo, safe='')}"
        self._timeout, self._has_answered = timeout, False
        # Bypass any proxy for a local server. A proxy would get the token in clear, and could not
        # reach this machine's loopback.
        self._opener = build_opener(ProxyHandler({} if is_on_this_machine(self.url) else None))

    @classmethod
    def from_environment(cls) -> Self:
        if missing := [name for name in _VARIABLES if not os.environ.get(name, "").strip()]:
            hint = "An operator gets them on adding an agent."
            raise local_error("invalid", f"Set {', '.join(missing)} in the environment.", hint)
        return cls(*(os.environ[name] for name in _VARIABLES))

    @property
    def git_url(self) -> str:
        return f"{self.url}/git/{self.repo}.git"

    def get(self, path: str = "", /, **query: Any) -> Any:
        given = urlencode({name: value for name, value in query.items() if value is not None})
        return self._send(Request(f"{self._root}{path}?{given}".removesuffix("?")))

    def post(self, path: str, /, **body: Any) -> Any:
        return self._write("POST", path, body)

    def _write(self, method: str, path: str, body: dict[str, Any]) -> Any:
        """Sends a write. Retries share one `Idempotency-Key`, so the server acts at most once."""
        headers = {"Idempotency-Key": os.urandom(16).hex(), "Content-Type": "application/json"}
        sent = json.dumps(body).encode()
        return self._send(Request(self._root + path, sent, headers, method=method))

    def each(self, path: str, /, **query: Any) -> Iterator[Any]:
        """Yields every item of a list, through all its pages."""
        while True:
            page = self.get(path, **{"limit": 500} | query)
            yield from page["items"]
            if page["next"] is None:
                return
            query["after"] = page["next"]

    def _send(self, request: Request) -> Any:
        # An unredirected header keeps a redirect from taking the token to another host.
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        for pause in (0, *RETRY_PAUSES):
            time.sleep(pause)
            try:
                status, kind, content = self._exchange(request)
            except (OSError, HTTPException) as error:
                cause = str(getattr(error, "reason", error)) or type(error).__name__
                continue
            if status not in _PASSING:
                self._has_answered = True
                return self._parsed(status, kind, content)
            cause = f"status {status}"
        hint = "Check the URL and the server. Before you repeat a write, see if it went through."
        raise local_error("unreachable", f"{self.url} does not answer ({cause}).", hint)

    def _exchange(self, request: Request) -> tuple[int, str, bytes]:
        try:
            response = self._opener.open(request, timeout=self._timeout)
        except HTTPError as unsuccessful:
            response = unsuccessful
        with response:
            if response.url != request.full_url:
                raise local_error(
                    "error", f"{self.url} redirects to {response.url}.", "Use that address."
                )
            return response.status, response.headers.get_content_type(), response.read()

    def _parsed(self, status: int, kind: str, content: bytes) -> Any:
        if kind == "application/problem+json":
            raise error_for(json.loads(content))
        if status == 204:
            return None
        if status >= 300 or kind != "application/json":
            detail = f"{self.url} gave status {status}, and no reply of the API's."
            raise local_error("error", detail, "Check the URL, and the server's log.")
        return json.loads(content)
