"""Running one sandboxed command to its end, within limits on time, memory, processes and output."""

import os
import select
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic

import psutil

from orchestrata.rules.check_definitions import Check
from orchestrata.rules.checks import MAX_LOG_CHARACTERS
from orchestrata.sandbox.bubblewrap import Command

MAX_OUTPUT_BYTES = 64 * 1024**2
MAX_REPORT_BYTES = 16 * 1024**2
MAX_PROCESSES = 512

_WATCH_SECONDS = 0.2
_PULSE_SECONDS = 0.5
_KEPT_BYTES = 4 * MAX_LOG_CHARACTERS


class Cancelled(Exception):
    """Nobody wants this run's result any more."""


@dataclass
class Log:
    """The start and end of a run's output. `follow` gets it often, and may raise `Cancelled`."""

    follow: Callable[[str], None]
    credentials: Sequence[str] = ()
    _kept: bytearray = field(default_factory=bytearray)
    _followed_at: float = 0

    def add(self, chunk: bytes) -> None:
        self._kept += chunk
        del self._kept[_KEPT_BYTES:-_KEPT_BYTES]

    def say(self, remark: str) -> None:
        """Adds a line of the server's own."""
        is_mid_line = bool(self._kept) and not self._kept.endswith(b"\n")
        self.add(b"\n" * is_mid_line + f"[{remark}]\n".encode(errors="replace"))

    def pulse(self) -> None:
        if monotonic() - self._followed_at > _PULSE_SECONDS:
            self.follow(self.text())
            self._followed_at = monotonic()

    def text(self) -> str:
        text = self._kept.decode(errors="replace")
        for credential in self.credentials:
            text = text.replace(credential, "[secret hidden]")
        return text


def execute(
    check: Check, command: Command, log: Log, other_excess: Callable[[], str] = str
) -> tuple[str, bytes]:
    """Returns why the command failed, or "" if it passed, and the reports that it sent back."""
    reports, reporting = os.pipe()
    try:
        with open(reporting, "wb") as sent:  # noqa: PTH123
            child = subprocess.Popen(
                command.arguments,
                # Not the server's environment, which the sandbox's first process shows in /proc.
                env=command.environment,
                # A plain shell can name no descriptor above 9, so the pipe goes in as number 0.
                stdin=sent,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
        with child:
            try:
                return _watch(check, child, reports, log, other_excess)
            finally:
                # The process namespace dies with bwrap, and so does all that was left running.
                child.kill()
    finally:
        os.close(reports)


def _watch(
    check: Check,
    child: subprocess.Popen[bytes],
    reports: int,
    log: Log,
    other_excess: Callable[[], str],
) -> tuple[str, bytes]:
    started = watched = monotonic()
    open_pipes = {child.stdout.fileno() if child.stdout else -1, reports}
    reported, total, cause = bytearray(), 0, ""
    # Use `poll`, because `select` fails on a descriptor above 1023.
    output = select.poll()
    for pipe in open_pipes:
        output.register(pipe, select.POLLIN)
    while not cause and (open_pipes or child.poll() is None):
        for pipe, _ in output.poll(1000 * _WATCH_SECONDS if open_pipes else 10):
            if not (chunk := os.read(pipe, 65536)):
                output.unregister(pipe)
                open_pipes.remove(pipe)
            elif pipe == reports:
                reported += chunk[: MAX_REPORT_BYTES - len(reported)]
            else:
                total += len(chunk)
                log.add(chunk)
        log.pulse()
        if total > MAX_OUTPUT_BYTES:
            cause = f"it wrote over {MAX_OUTPUT_BYTES // 1024**2} MiB of output"
        elif monotonic() - started > check.timeout:
            cause = f"it timed out after {check.timeout} seconds"
        elif monotonic() - watched > _WATCH_SECONDS:
            cause, watched = _excess(check, child.pid) or other_excess(), monotonic()
    if not cause and child.returncode:
        cause = f"it exited with status {child.returncode}"
    return cause, bytes(reported)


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
