"""Requests to one repository's API, retried safely."""

import json
import os
import ssl
import time
import uuid
from collections.abc import Iterator
from typing import Any, Self
from urllib.parse import quote

import httpx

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
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {self.token}"},
            timeout=httpx.Timeout(timeout, connect=10),
            # Loading the certificates is much of a command's start-up, and only TLS needs them.
            verify=self.url.startswith("https://") or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        )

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
        given = {name: value for name, value in query.items() if value is not None}
        return self._send("GET", path, params=given)

    def post(self, path: str, /, **body: Any) -> Any:
        """Every attempt carries the same key, so the server acts on at most one."""
        headers = {"Idempotency-Key": uuid.uuid4().hex, "Content-Type": "application/json"}
        return self._send("POST", path, content=json.dumps(body), headers=headers)

    def each(self, path: str, /, **query: Any) -> Iterator[Any]:
        """Every item of a list, through all its pages."""
        while True:
            page = self.get(path, **{"limit": 500} | query)
            yield from page["items"]
            if page["next"] is None:
                return
            query["after"] = page["next"]

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, method: str, path: str, **options: Any) -> Any:
        for pause in (0, *RETRY_PAUSES):
            time.sleep(pause)
            try:
                response = self._http.request(method, self._root + path, **options)
            except (httpx.TransportError, httpx.InvalidURL) as error:
                cause = str(error) or type(error).__name__
                continue
            if response.status_code not in _PASSING:
                return self._parsed(response)
            cause = f"status {response.status_code}"
        hint = "Check the URL and the server. Before you repeat a write, see if it went through."
        raise local_error("unreachable", f"{self.url} does not answer ({cause}).", hint)

    def _parsed(self, response: httpx.Response) -> Any:
        kind = response.headers.get("Content-Type", "").partition(";")[0]
        if kind == "application/problem+json":
            raise error_for(response.json())
        if response.status_code == 204:
            return None
        if not response.is_success or kind != "application/json":
            detail = f"{self.url} gave status {response.status_code}, and no reply of the API's."
            raise local_error("error", detail, "Check the URL, and the server's log.")
        return response.json()
