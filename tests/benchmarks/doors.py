"""The four ways to reach a feature. Each door takes its own part of a `Use`, and sends it."""

import json
import subprocess
from contextlib import ExitStack, contextmanager
from typing import NamedTuple
from urllib.parse import urlencode

from tests.processes import COMMAND

NAMES = ("page", "api", "command", "mcp")
FORM = "application/x-www-form-urlencoded"
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "bench", "version": "1"},
}


class Use(NamedTuple):
    """One use of a feature, as each door takes it, or None where that door does not have it.

    A page or call is a path, with the fields to post if it writes.
    """

    page: str | tuple | None
    api: str | tuple | None
    command: str | None
    mcp: tuple | None
    by: str = "reviewer"


class Doors:
    def __init__(self, bench, stack):
        self.bench = bench
        self.sessions = {
            who: stack.enter_context(self._session(who)) for who in ("agent", "reviewer")
        }

    def page(self, use):
        if isinstance(use.page, str):
            return self.bench.browser.page(use.page)
        path, fields = use.page
        form = urlencode(fields, doseq=True)
        return self.bench.browser.send("POST", f"/r/app/{path}", form, **{"Content-Type": FORM})

    def api(self, use):
        caller = getattr(self.bench, use.by)
        if isinstance(use.api, str):
            return caller.get(use.api)
        return caller.post(use.api[0], **use.api[1])

    def command(self, use):
        command = [*COMMAND, *use.command.split()]
        subprocess.run(command, check=True, capture_output=True, **self._as(use.by))

    def mcp(self, use):
        tool, arguments = use.mcp
        result = _ask(self.sessions[use.by], "tools/call", name=tool, arguments=arguments)
        assert not result.get("isError"), result

    def _as(self, who):
        token = getattr(self.bench, who).headers["Authorization"].removeprefix("Bearer ")
        return {"env": self.bench.client_environment(token), "cwd": self.bench.clone.path}

    @contextmanager
    def _session(self, who):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([*COMMAND, "mcp"], **pipes, **self._as(who)) as session:
            _ask(session, "initialize", **HELLO)
            _tell(session, method="notifications/initialized")
            yield session


@contextmanager
def opened(bench):
    with ExitStack() as stack:
        yield Doors(bench, stack)


def _tell(session, **message):
    print(json.dumps({"jsonrpc": "2.0", **message}), file=session.stdin, flush=True)


def _ask(session, method, **parameters):
    _tell(session, id=1, method=method, params=parameters)
    return json.loads(session.stdout.readline())["result"]
