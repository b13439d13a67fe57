"""Each stated limit, tried at its value and one beyond, on a server with capped memory and time."""

import json
import random
import resource
import uuid
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest

from tests.benchmarks.bench import Caller, running, timed

MEMORY_BYTES, SECONDS = 1024**3, 30
WORDS = ("retry", "cache", "*token*", "`queue`", "[link](a)", "limit", "réponse", "import", "<b>")


class Attempt(NamedTuple):
    """A call that is ready to send, and the pages that then show what it stored."""

    caller: Caller
    path: str
    body: dict
    pages: tuple[str, ...]

    def send(self):
        return self.caller.post(self.path, **self.body)

    def require_refused(self):
        with pytest.raises(RuntimeError, match=": 422 "):
            self.send()


def prose(characters):
    chance = random.Random(characters)
    words = (f"{chance.choice(WORDS)}{chance.randrange(999)}" for _ in range(characters // 5))
    return f"{uuid.uuid4().hex} {' '.join(words)}"[: characters - 1] + "."


def pushed(bench, files=None):
    branch = bench.dispatch()
    lines = "".join(f"Line {n}\n" for n in range(1001))
    bench.clone.import_commits([(branch["ref"], bench.base, files or {"limits.txt": lines})])
    bench.clone.git("push", "--quiet", "origin", branch["ref"])
    return f"branches/{branch['id']}"


def proposed(bench):
    bench.agent.post(f"/{(page := pushed(bench))}/propose")
    return page


def proposing(bench, files=None, **body):
    page = pushed(bench, files)
    return Attempt(bench.agent, f"/{page}/propose", body, (page, ""))


def dispatching(bench, **body):
    return Attempt(bench.agent, "/tasks", {"requirement": uuid.uuid4().hex, **body}, ("tasks", ""))


def line_comments(bench, count):
    page = proposed(bench)
    comments = [{"path": "limits.txt", "line": n + 1, "comment": prose(2000)} for n in range(count)]
    body = {"revision": 1, "comment": "No", "comments": comments}
    return Attempt(bench.reviewer, f"/{page}/request-changes", body, (page,))


def threads(bench, count):
    page = proposed(bench)
    place = {"revision": 1, "path": "limits.txt", "comment": prose(200)}
    for line in range(1, count):
        bench.reviewer.post(f"/{page}/threads", line=line, **place)
    return Attempt(bench.reviewer, f"/{page}/threads", place | {"line": count}, (page, ""))


def comments_in_a_thread(bench, count):
    page, said = proposed(bench), {"comment": prose(2000)}
    path = f"/threads/{bench.reviewer.post(f'/{page}/threads', **said)['id']}/comments"
    for _ in range(count - 2):
        bench.agent.post(path, **said)
    return Attempt(bench.agent, path, said, (page, ""))


def comment(bench, characters):
    page = proposed(bench)
    return Attempt(bench.agent, f"/{page}/threads", {"comment": prose(characters)}, (page, ""))


def summary(bench, characters):
    return proposing(bench, summary=prose(characters))


def flags(bench, count):
    return proposing(bench, flags=[prose(2000) for _ in range(count)])


def preconditions(bench, count):
    requires = [{"file": "limits.yml", "at": f"key{n}", "equals": n} for n in range(count)]
    document = "".join(f"key{n}: {n}\n" for n in range(30_000))
    return proposing(bench, {"limits.yml": document}, requires=requires)


def requirement(bench, characters):
    return dispatching(bench, requirement=prose(characters))


def paths(bench, count):
    return dispatching(bench, paths=[f"**/a{n}*/*b*c*.py" for n in range(count)])


def after(bench, count):
    return dispatching(bench, after=[bench.dispatch()["task"] for _ in range(count)])


def tasks_in_a_list(bench, count):
    text = "".join(f"- {prose(200 + n)}\n" for n in range(count))
    return Attempt(bench.reviewer, "/tasks/list", {"text": text, "in_order": True}, ("tasks", ""))


def members(bench, count):
    planned = [{"name": f"m{n}", "assignee": "agent", "paths": [f"m{n}/"]} for n in range(count)]
    body = {"requirement": uuid.uuid4().hex, "policy": "all_or_nothing", "members": planned}
    return Attempt(bench.agent, "/groups", body, ("groups/1", "tasks", "agents", ""))


def nesting(bench, levels):
    page, value = pushed(bench), json.loads("[" * levels + "1" + "]" * levels)
    return Attempt(bench.agent, f"/{page}/writes", {"key": "deep", "value": value}, (page,))


LIMITS = {
    line_comments: 200,
    threads: 1000,
    comments_in_a_thread: 200,
    comment: 100_000,
    summary: 100_000,
    flags: 200,
    preconditions: 200,
    requirement: 20_000,
    paths: 5000,
    after: 100,
    tasks_in_a_list: 500,
    members: 200,
    nesting: 64,
}


def limits(source):
    """Gives the time of the refusal, of the call at the limit, and of the slowest page after it."""
    return {case.__name__: tried(source, case, most) for case, most in LIMITS.items()}


def tried(source, case, most):
    with running(source) as bench:
        (worker,) = psutil.Process(bench.server.pid).children()
        worker.rlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
        for caller in (bench.agent, bench.reviewer, bench.browser):
            caller.connection.timeout = SECONDS
            caller.connection.close()
        beyond, within = case(bench, most + 1), case(bench, most)
        took = {
            "refused": timed(beyond.require_refused),
            "taken": timed(within.send),
            "page": max(map(partial(timed, bench.browser.page), within.pages)),
        }
        return {name: round(each) for name, each in took.items()} | {"peak MiB": peak_mib(worker)}


def peak_mib(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) // 1024
