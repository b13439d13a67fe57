"""The real `orchestrata` command, run on the test's home and database."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from urllib.parse import urlsplit

import httpx
from django.db import connection

_INSTALLED = os.environ.get("INSTALLED_ORCHESTRATA")
COMMAND = [_INSTALLED] if _INSTALLED else [sys.executable, "-m", "orchestrata"]


def environment(**extra):
    name = connection.settings_dict["NAME"]
    if connection.vendor == "sqlite":
        url = f"sqlite:///{name}"
    else:
        url = urlsplit(os.environ["DATABASE_URL"])._replace(path=f"/{name}").geturl()
    return {**os.environ, "DATABASE_URL": url, **extra}


def orchestrata(*arguments, cwd=None, **extra):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(
        command, env=environment(**extra), cwd=cwd, capture_output=True, text=True
    )


class Server:
    def __init__(self, command="serve", stderr=None, wrapper=(), **extra):
        self.wrapper = wrapper
        self.command, self.stderr, self.extra, self.port = command, stderr, extra, 0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        self.process = subprocess.Popen(
            [*self.wrapper, *COMMAND, self.command, "--port", str(self.port), "--json"],
            env=environment(**self.extra),
            stdout=subprocess.PIPE,
            stderr=self.stderr,
            start_new_session=True,
        )
        self.announcement = json.loads(self.process.stdout.readline())
        self.url = self.announcement["url"]
        self.port = urlsplit(self.url).port
        assert httpx.get(f"{self.url}/healthz", timeout=60).status_code == 200

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()
