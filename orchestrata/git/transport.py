"""Git's smart HTTP services: fetching, and pushes that wait for the server's verdict."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from orchestrata.git import process
from orchestrata.git.repository import NO_OBJECT, GitRepository

SERVICES = ("git-upload-pack", "git-receive-pack")

_HOOKS = Path(__file__).parent / "hooks"
_CHUNK_BYTES = 64 * 1024


@dataclass(frozen=True)
class RefUpdate:
    old: str
    new: str
    ref: str

    @property
    def deletes(self) -> bool:
        return self.new == NO_OBJECT


def advertise(git: GitRepository, service: str, protocol: str) -> bytes:
    arguments = (service.removeprefix("git-"), "--stateless-rpc", "--advertise-refs", ".")
    refs = subprocess.check_output(
        process.command(git.path, *arguments),
        cwd=git.path,
        env=process.environment(GIT_PROTOCOL=protocol),
    )
    if refs.startswith(b"000eversion 2"):
        return refs
    banner = f"# service={service}\n"
    return f"{len(banner) + 4:04x}{banner}0000".encode() + refs


def upload(git: GitRepository, request: IO[bytes], protocol: str) -> Iterator[bytes]:
    with (
        request,
        subprocess.Popen(
            process.command(git.path, "upload-pack", "--stateless-rpc", "."),
            stdin=request,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            cwd=git.path,
            env=process.environment(GIT_PROTOCOL=protocol),
        ) as child,
    ):
        while child.stdout and (chunk := child.stdout.read(_CHUNK_BYTES)):
            yield chunk


@dataclass(frozen=True)
class Push:
    """A push whose objects git has verified and quarantined. No ref has moved yet."""

    updates: list[RefUpdate]
    _child: subprocess.Popen[bytes]
    _verdict: IO[bytes]
    _report: IO[bytes]

    def accept(self) -> None:
        self._decide("accept")

    def reject(self, reason: str) -> None:
        self._decide(f"Refused: {' '.join(reason.split())}"[:2000])

    def report(self) -> bytes:
        self._child.wait(process.TIMEOUT_SECONDS)
        self._report.seek(0)
        return self._report.read()

    def _decide(self, verdict: str) -> None:
        self._verdict.write(f"{verdict}\n".encode())
        self._child.wait(process.TIMEOUT_SECONDS)


@contextmanager
def receive(git: GitRepository, request: IO[bytes]) -> Iterator[Push]:
    """Take in a push's objects without the lock, so that a large one delays nobody."""
    if not os.access(_HOOKS / "pre-receive", os.X_OK):
        raise process.GitError(f"{_HOOKS}/pre-receive must be executable, or git would skip it.")
    with ExitStack() as stack:
        lock = stack.enter_context(git.lock_descriptor())
        report = stack.enter_context(TemporaryFile())
        updates, hook_updates = _pipe(stack)
        hook_verdict, verdict = _pipe(stack)
        child = subprocess.Popen(
            process.command(
                git.path, "-c", f"core.hooksPath={_HOOKS}", "receive-pack", "--stateless-rpc", "."
            ),
            stdin=request,
            stdout=report,
            stderr=subprocess.DEVNULL,
            cwd=git.path,
            env=process.environment(
                ORCHESTRATA_UPDATES=f"/dev/fd/{hook_updates.fileno()}",
                ORCHESTRATA_VERDICT=f"/dev/fd/{hook_verdict.fileno()}",
            ),
            pass_fds=(lock, hook_updates.fileno(), hook_verdict.fileno()),
        )
        stack.callback(child.wait)
        stack.callback(verdict.close)
        hook_updates.close()
        lines = takewhile(bytes.strip, updates)
        parsed = [RefUpdate(*process.text(line).rstrip("\n").split(" ", 2)) for line in lines]
        yield Push(parsed, child, verdict, report)


def _pipe(stack: ExitStack) -> tuple[IO[bytes], IO[bytes]]:
    reading, writing = os.pipe()
    return (
        stack.enter_context(os.fdopen(reading, "rb")),
        stack.enter_context(os.fdopen(writing, "wb", buffering=0)),
    )
