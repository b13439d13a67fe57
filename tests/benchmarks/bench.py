"""A real server in a home of its own, with an agent, a reviewer and a clone."""

import http.client
import json
import os
import statistics
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from http.cookies import SimpleCookie
from itertools import repeat
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import psutil
import psycopg

from tests.clones import Clone
from tests.processes import COMMAND

PUSHED_AT_ONCE = 25


def timed(call, *arguments, **options):
    started = time.perf_counter()
    call(*arguments, **options)
    return 1000 * (time.perf_counter() - started)


def median(milliseconds):
    return round(statistics.median(milliseconds), 1)


def medians(samples):
    return {name: median(each[name] for each in samples) for name in samples[0]}


def compared(small, large):
    return {name: [small[name], large[name], round(large[name] / small[name], 2)] for name in small}


class Caller:
    """One connection, and as little else as can be, so that the time is the server's."""

    def __init__(self, url, **headers):
        self.connection, self.headers = http.client.HTTPConnection(urlsplit(url).netloc), headers
        self.last_used = 0

    def send(self, method, path, body=None, **headers):
        if time.monotonic() - self.last_used > 1:
            self.connection.close()
        self.connection.request(method, path, body, self.headers | headers)
        self.response = self.connection.getresponse()
        content, self.last_used = self.response.read(), time.monotonic()
        if self.response.status >= 400:
            raise RuntimeError(f"{path}: {self.response.status} {content[:300]}")
        return content

    def post(self, path, /, **body):
        return json.loads(self.send("POST", f"/api/v1/repos/app{path}", json.dumps(body).encode()))

    def get(self, path):
        return json.loads(self.send("GET", f"/api/v1/repos/app{path}"))

    def page(self, path):
        return self.send("GET", f"/r/app/{path}")


class Bench:
    def __init__(self, folder, environment, server, source):
        self.folder, self.environment, self.server = folder, environment, server
        self.url = json.loads(server.stdout.readline())["url"]
        self.command("repo", "add", "app", str(source))
        self.token = self.command("identity", "add", "agent", "--kind", "agent")["token"]
        human = self.command("identity", "add", "human", "--kind", "human", "--token")
        self.agent, self.reviewer = self.caller(self.token), self.caller(human["token"])
        csrf = "x" * 32
        self.browser = Caller(self.url, Cookie=f"csrftoken={csrf}", **{"X-CSRFToken": csrf})
        self.browser.send("POST", urlsplit(human["login_url"]).path)
        cookies = SimpleCookie()
        for each in self.browser.response.headers.get_all("Set-Cookie"):
            cookies.load(each)
        self.browser.headers = {
            "Cookie": "; ".join(f"{name}={each.value}" for name, each in cookies.items()),
            "X-CSRFToken": cookies["csrftoken"].value,
        }
        Clone(folder).git(
            "clone",
            "--quiet",
            f"{self.url.replace('://', f'://x:{self.token}@')}/git/app.git",
            "clone",
        )
        self.clone = Clone(folder / "clone")
        self.base = self.clone.git("rev-parse", "HEAD")

    def caller(self, token):
        return Caller(self.url, Authorization=f"Bearer {token}")

    def client_environment(self, token):
        ours = {"ORCHESTRATA_URL": self.url, "ORCHESTRATA_TOKEN": token, "ORCHESTRATA_REPO": "app"}
        return self.environment | ours

    def command(self, *arguments):
        return json.loads(
            subprocess.check_output([*COMMAND, *arguments, "--json"], env=self.environment)
        )

    def enrol(self, agents):
        """Adds that many agents in one process, and gives their tokens."""
        script = (
            "from orchestrata.cli.home import opened_home\nwith opened_home():\n"
            " from orchestrata.actions.identities import add_identity, Kind\n"
            f" for n in range({agents}): print(add_identity(None, f'a{{n}}', Kind.AGENT).token)"
        )
        command = [sys.executable, "-c", script]
        return subprocess.check_output(command, env=self.environment, text=True).split()

    def offer(self, files):
        """Gives the branch, and how long each step took."""
        self.clone.git("checkout", "--quiet", "--detach", self.base)
        self.clone.commit(files)
        started = time.perf_counter()
        branch = self.dispatch(paths=list(files))
        return branch, {
            "dispatch": 1000 * (time.perf_counter() - started),
            "push": timed(self.clone.git, "push", "--quiet", "origin", f"HEAD:{branch['ref']}"),
            "propose": timed(self.agent.post, f"/branches/{branch['id']}/propose"),
        }

    def land_many(self, changes, **proposal):
        """Lands each set of files as a branch of its own, and gives the branches."""
        landed = []
        for start in range(0, len(changes), PUSHED_AT_ONCE):
            batch = changes[start : start + PUSHED_AT_ONCE]
            branches = [self.dispatch(paths=list(files)) for files in batch]
            refs = [branch["ref"] for branch in branches]
            self.clone.import_commits(list(zip(refs, repeat(self.base), batch)))
            self.clone.git("push", "--quiet", "origin", *refs)
            for branch in branches:
                self.agent.post(f"/branches/{branch['id']}/propose", **proposal)
                self.promote(branch)
            landed += branches
            self.follow_trunk()
        return landed

    def follow_trunk(self):
        self.clone.git("fetch", "--quiet", "origin", "HEAD")
        self.base = self.clone.git("rev-parse", "FETCH_HEAD")

    def dispatch(self, **task):
        return self.agent.post("/tasks", requirement=uuid.uuid4().hex, **task)["branch"]

    def processor_time(self, call, times):
        """The server's mean processor time for the call, in ms, with that of its git."""
        before = self.cpu_seconds()
        for _ in range(times):
            call()
        return 1000 * (self.cpu_seconds() - before) / times

    def promote(self, branch):
        return timed(self.reviewer.post, f"/branches/{branch['id']}/promote", revision=1)

    def cpu_seconds(self):
        root = psutil.Process(self.server.pid)
        return sum(sum(each.cpu_times()[:4]) for each in (root, *root.children()))

    def cpu_percent(self, seconds):
        """The CPU time of the server's processes over that long, as a share of one core."""
        before = self.cpu_seconds()
        time.sleep(seconds)
        return round(100 * (self.cpu_seconds() - before) / seconds, 1)

    def memory_mib(self):
        """Proportional set size, which counts the pages that its processes share once."""
        root = psutil.Process(self.server.pid)
        return round(
            sum(each.memory_full_info().pss for each in (root, *root.children())) / 1024**2
        )


@contextmanager
def running(source):
    with TemporaryDirectory(prefix="orchestrata-bench-") as scratch, _database() as database:
        environment = {
            "PATH": os.environ["PATH"],
            "ORCHESTRATA_HOME": f"{scratch}/home",
            **database,
        }
        serve = [*COMMAND, "serve", "--port", "0", "--json"]
        with subprocess.Popen(serve, env=environment, stdout=subprocess.PIPE) as server:
            try:
                yield Bench(Path(scratch), environment, server, source)
            finally:
                server.terminate()


@contextmanager
def _database():
    """With DATABASE_URL set, a throw-away database on that server."""
    if not (url := os.environ.get("DATABASE_URL")):
        yield {}
        return
    name = f"bench_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield {"DATABASE_URL": urlsplit(url)._replace(path=f"/{name}").geturl()}
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
