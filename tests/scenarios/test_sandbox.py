import os
import re
import resource
import shlex
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from django.db import connection

from orchestrata.models import CheckRun
from orchestrata.rules.errors import Invalid
from tests.world import eventually

pytestmark = pytest.mark.usefixtures("sandbox")


def ran(world, script, files=None, **options):
    world.configure(checks=[{"name": "t", "run": script, **options}])
    world.builder.offer(files or {"a": ""})
    world.run_checks()
    return CheckRun.objects.get()


def test_a_check_runs_in_a_process_with_over_1024_open_files(world):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (2048, limits[1]))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        for _ in range(1024):
            stack.enter_context(Path(os.devnull).open())

        assert ran(world, "echo Fine").state == "passed"


def test_a_check_sees_its_tree_and_none_of_the_servers_files(world, home, monkeypatch):
    monkeypatch.setenv("SECRET", "hunter2")
    secrets = [home.path / "secret-key", world.hosted.path, connection.settings_dict["NAME"]]
    home.secret_key()
    script = f"""
        cat kept; env; cat /proc/1/environ
        for path in {shlex.join(map(str, secrets))}; do test -e "$path" && echo VISIBLE; done
        git --git-dir={world.hosted.path} update-ref -d refs/heads/mainline && echo MOVED
        touch {world.folder}/escaped && echo WROTE
        touch here
    """
    files = {"kept": "Not left out\n", ".gitattributes": "kept export-ignore\n"}
    tip = world.tip

    run = ran(world, script, files, binds=[str(world.folder)])

    assert (run.state, "Not left out" in run.log, world.tip) == ("passed", True, tip)
    assert [word for word in ("VISIBLE", "MOVED", "WROTE", "hunter2") if word in run.log] == []


@pytest.mark.parametrize("network", [False, True])
def test_a_check_has_the_network_only_if_it_is_allowed(world, network):
    fetch = f"import urllib.request as r; r.urlopen('{world.url}/sign-in')"
    binds = [sys.prefix, sys.base_prefix]

    run = ran(world, f'{sys.executable} -c "{fetch}"', binds=binds, network=network)

    assert run.state == ("passed" if network else "failed"), run.log


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("setsid sleep {mark} & sleep {mark}", "timed out"),
        ("exec >&- 2>&-; sleep {mark}", "timed out"),
        ("sleep {mark} & yes", "MiB of output"),
        ("setsid nohup sleep {mark} &", ""),
        ("head -c 300M /dev/zero | tail", "status 1|memory"),
        ("head -c 300M /dev/zero > big", "status 1"),
    ],
)
def test_a_check_that_misbehaves_is_ended_cleanly(world, script, cause):
    mark, timeout = f"600.{os.getpid()}", 3 if cause == "timed out" else 120

    run = ran(world, script.format(mark=mark), timeout=timeout, memory_mb=64)

    assert re.search(cause or "^$", run.cause)
    assert len(run.log) < 70_000
    assert eventually(
        lambda: not any(mark in (p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"]))
    )


def test_without_the_sandbox_such_a_check_cannot_be_configured(world, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda _: "/nonexistent/bwrap")

    with pytest.raises(Invalid, match="outside checker"):
        world.configure(checks=[{"name": "t", "run": "true"}])
