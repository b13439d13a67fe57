"""PostgreSQL, Redis, two web processes and two workers, all on loopback and all killable."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.processes import COMMAND


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Cluster:
    def __init__(self, folder):
        self.folder, self.running = folder, {}
        database, broker, *self.ports = (free_port() for _ in range(4))
        self.urls = [f"http://127.0.0.1:{port}" for port in self.ports]
        self.environment = {
            "PATH": os.environ["PATH"],
            "ORCHESTRATA_HOME": str(folder / "home"),
            "DATABASE_URL": f"postgres://postgres@127.0.0.1:{database}/postgres",
            "CELERY_BROKER_URL": f"redis://127.0.0.1:{broker}/0",
        }
        programs = (
            max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
            or Path(shutil.which("initdb")).parent
        )
        self._programs, self._data, self._database = programs, folder / "postgres", database
        self.commands = {
            "postgres": [
                programs / "postgres",
                "-D",
                self._data,
                "-h",
                "127.0.0.1",
                "-p",
                database,
                "-k",
                self._data,
            ],
            "redis": ["redis-server", "--bind", "127.0.0.1", "--port", broker, "--save", ""],
            **{
                f"web{n}": [*COMMAND, "serve", "--no-worker", "--port", port]
                for n, port in enumerate(self.ports)
            },
            **{f"worker{n}": [*COMMAND, "worker"] for n in range(2)},
        }

    def __enter__(self):
        self.folder.chmod(0o755)
        self._data.mkdir()
        if os.getuid() == 0:
            shutil.chown(self._data, "postgres")
        initdb = [
            self._programs / "initdb",
            "-D",
            self._data,
            "-U",
            "postgres",
            "--auth=trust",
            "-E",
            "UTF8",
            "--no-locale",
        ]
        subprocess.run(
            initdb, check=True, capture_output=True, cwd=self._data, **self._user("postgres")
        )
        self.start("postgres")
        return self

    def __exit__(self, *_):
        for name in list(self.running):
            self.kill(name)

    def _spawn(self, name):
        with (self.folder / f"{name}.log").open("a") as log:
            self.running[name] = subprocess.Popen(
                list(map(str, self.commands[name])),
                env=self.environment,
                cwd=self.folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self._user(name),
            )

    def start(self, name):
        self._spawn(name)
        ready = [self._programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(self._database)]
        for _ in range(600 if name == "postgres" else 0):
            if subprocess.run(ready).returncode == 0:
                break
            time.sleep(0.1)
            # PostgreSQL will not start while a killed predecessor's children linger.
            if self.running[name].poll() is not None:
                self._spawn(name)

    def kill(self, name):
        """Kills the named process and its children.

        PostgreSQL's children have sessions of their own, so each is killed by its id.
        """
        process = self.running.pop(name)
        with suppress(psutil.Error):
            for each in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    each.kill()
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def command(self, *arguments):
        done = subprocess.run(
            [*COMMAND, *arguments, "--json"], env=self.environment, capture_output=True, text=True
        )
        return json.loads(done.stdout)

    def _user(self, name):
        return {"user": "postgres"} if name == "postgres" and os.getuid() == 0 else {}
