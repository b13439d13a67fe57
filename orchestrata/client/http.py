from typing import Any

import httpx


class OrchestrataError(Exception):
    def __init__(self, problem: dict[str, Any]) -> None:
        super().__init__(problem["detail"])
        self.code: str = problem["code"]


class Client:
    def __init__(self, url: str, token: str, repo: str) -> None:
        self._root = f"{url.rstrip('/')}/api/v1/repos/{repo}"
        self._http = httpx.Client(headers={"Authorization": f"Bearer {token}"}, timeout=60)

    def get(self, path: str = "", **query: Any) -> Any:
        return _parsed(self._http.get(self._root + path, params=query))

    def post(self, path: str, **body: Any) -> Any:
        return _parsed(self._http.post(self._root + path, json=body))


def _parsed(response: httpx.Response) -> Any:
    if response.headers.get("Content-Type") == "application/problem+json":
        raise OrchestrataError(response.json())
    return response.raise_for_status().json() if response.content else None
