import os
import re
import resource
import shlex
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from django.db import connection

from orchestrata.actions import check_running, sandboxing
from orchestrata.models import CheckRun
from orchestrata.rules.check_definitions import Check
from orchestrata.rules.errors import Invalid
from orchestrata.sandbox import checkout, runner
from tests.world import at_once, eventually

pytestmark = pytest.mark.usefixtures("sandbox")


def ran(world, script, files=None, **options):
    """Returns a proposal's run of the script. Trunk's own run passes without reaching it."""
    script = f"test -e proposed || exit 0\n{script}"
    world.configure(checks=[{"name": "t", "run": script, **options}])
    branch = world.builder.offer({"proposed": "", **(files or {})})
    world.run_checks()
    return CheckRun.objects.get(branches=branch.id, superseded=False)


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


def test_git_works_and_reaches_only_that_commits_history(world):
    world.hosted.git(
        "-c", "user.name=A", "-c", "user.email=a@b", "tag", "-am", "One", "v1", world.tip
    )
    world.land({"second": ""})
    other = world.tester.start({"private": "Not for others\n"})
    world.hosted.git("tag", "elsewhere", other.head)
    script = f"""set -ex
        git ls-files --error-unmatch proposed; git fsck; git diff-index --quiet HEAD
        test -z "$(git status --porcelain)$(git remote)"
        test "$(git rev-list --count HEAD)" = 3
        test "$(git for-each-ref --format='%(refname)')" = refs/tags/v1
        git describe --dirty | grep -x 'v1-2-g[0-9a-f]*'
        test "$(git cat-file --batch-all-objects --batch | grep -ac 'Not for others')" = 0
        ! git cat-file -e {other.head}
    """

    run = ran(world, script)

    assert run.state == "passed", run.log


def test_history_is_shared_with_later_commits_and_never_with_earlier_ones(world):
    commits = [world.tip, *(world.land({name: ""}).commit for name in "ab")]
    source = checkout.Source(world.repository.git, world.tip, sandboxing.store())
    count = Check("t", "git cat-file --batch-all-objects --batch-check | grep -c commit")

    logs = [runner.run(count, source, commits[n], None, (), print).log for n in (1, 2, 0)]

    assert (logs, len(source.store.names("history-"))) == (["2\n", "3\n", "1\n"], 2)


@pytest.mark.parametrize("fetched", [False, True])
def test_a_submodule_is_there_or_the_failure_says_so(world, fetched):
    world.source.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    world.source.git("commit", "--message", "Add a submodule")
    world.host("with-lib", world.source)
    setup = {"setup": "touch lib/file", "setup_files": ["lib"]} if fetched else {}
    world.configure(checks=[{"name": "t", "run": "cat lib/file", **setup}])

    world.run_checks()

    lacking = "it exited with status 1, and its checkout lacks the submodule lib"
    assert CheckRun.objects.last().cause == ("" if fetched else lacking)


def test_the_systems_plain_settings_are_there(world):
    wanted = [*Path("/etc").glob("protocols"), *Path("/etc").glob("java*")]

    assert ran(world, f"ls -d / {shlex.join(map(str, wanted))}").state == "passed"


@pytest.mark.parametrize(
    ("script", "names"),
    [
        ('sed s/old/new/ old.xml > "$JUNIT"', "new did not pass, and "),
        ("mkdir out; sed s/old/new/ old.xml > out/TEST-a.xml", "new did not pass, and "),
        ('ln -s "$PWD/old.xml" "$JUNIT"', ""),
        ('mkfifo "$JUNIT"', ""),
    ],
)
def test_a_failure_leads_with_the_tests_of_a_report_that_it_wrote(world, script, names):
    report = '<testsuite><testcase name="old"><failure/></testcase></testsuite>'

    run = ran(world, f"{script}; exit 2", {"old.xml": report})

    assert run.cause == f"{names}it exited with status 2"


def test_a_running_check_shows_a_masked_log_and_stops_when_cancelled(world):
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    world.configure(checks=[{"name": "t", "run": f"echo Begun {token}; sleep 600"}])

    def cancel():
        try:
            eventually(lambda: "Begun" in CheckRun.objects.get().log)
        finally:
            world.configure(checks=[])
        return time.monotonic()

    _, cancelled_at = at_once(check_running.run_waiting, cancel)

    run = CheckRun.objects.get()
    assert time.monotonic() - cancelled_at < 5
    assert (run.shown_state, world.events("check.failed")) == ("cancelled", [])
    assert token not in run.log
