"""Running one check to its end, within its limits on time, memory, processes and output."""

import os
import select
import subprocess
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

import psutil

from orchestrata.git import trees
from orchestrata.git.repository import GitRepository
from orchestrata.rules.check_definitions import Check
from orchestrata.rules.checks import MAX_LOG_CHARACTERS
from orchestrata.sandbox import bubblewrap

MAX_OUTPUT_BYTES = 64 * 1024**2
MAX_PROCESSES = 512

_WATCH_SECONDS = 0.2
_KEPT_BYTES = 4 * MAX_LOG_CHARACTERS


@dataclass(frozen=True)
class RunOutcome:
    """The result of running a check. `cause` says why it failed, and is "" if it passed."""

    cause: str
    log: str


def run(check: Check, git: GitRepository, commit: str, hidden: Collection[Path]) -> RunOutcome:
    with TemporaryDirectory(prefix="orchestrata-check-", ignore_cleanup_errors=True) as scratch:
        checkout = trees.check_out(git, commit, Path(scratch))
        with subprocess.Popen(
            bubblewrap.command(check, checkout, hidden),
            # An empty environment: the sandbox's first process would show the server's in /proc.
            env={},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as child:
            try:
                return _watch(check, child)
            finally:
                # The process namespace dies with bwrap, and so does all that the check left
                # running.
                child.kill()


def _watch(check: Check, child: subprocess.Popen[bytes]) -> RunOutcome:
    started = watched = monotonic()
    pipe = child.stdout.fileno() if child.stdout else -1
    kept, total, cause = bytearray(), 0, ""
    # Use `poll`, because `select` fails on a descriptor above 1023.
    output = select.poll()
    output.register(pipe, select.POLLIN)
    while not cause:
        if output.poll(1000 * _WATCH_SECONDS):
            if not (chunk := os.read(pipe, 65536)):
                cause = f"it exited with status {status}" if (status := child.wait()) else ""
                break
            total += len(chunk)
            kept += chunk
            del kept[_KEPT_BYTES:-_KEPT_BYTES]
        if total > MAX_OUTPUT_BYTES:
            cause = f"it wrote over {MAX_OUTPUT_BYTES // 1024**2} MiB of output"
        elif monotonic() - started > check.timeout:
            cause = f"it timed out after {check.timeout} seconds"
        elif monotonic() - watched > _WATCH_SECONDS:
            watched, cause = monotonic(), _excess(check, child.pid)
    return RunOutcome(cause, kept.decode(errors="replace"))


def _excess(check: Check, pid: int) -> str:
    """Returns which limit on processes or memory the check has exceeded, or "" if neither.

    The kernel limits each process by itself. This applies the limits to all of them together.
    """
    processes, memory = [], 0
    with suppress(psutil.Error):
        processes = psutil.Process(pid).children(recursive=True)
    if len(processes) > MAX_PROCESSES:
        return f"it started over {MAX_PROCESSES} processes"
    for process in processes:
        with suppress(psutil.Error):
            used = process.memory_info()
            memory += used.rss - used.shared
    return (
        f"it used over {check.memory_mb} MiB of memory"
        if memory > check.memory_mb * 1024**2
        else ""
    )
