"""Running git against another machine, with the credentials of the server's own user."""

import os
import re
import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from tempfile import TemporaryFile
from time import monotonic
from typing import IO

from orchestrata.git import process

Progress = Callable[[str], object]

_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
# Inside a git hook these would point git at the caller's repository.
_LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")
_PROGRESS_SECONDS = 2


@dataclass(frozen=True)
class Answer:
    ok: bool
    output: str
    errors: str
    timed_out: bool = False


def without_credentials(words: str) -> str:
    return _CREDENTIALS.sub("", words)


def run(*arguments: str, timeout: float = float("inf"), progress: Progress | None = None) -> Answer:
    """Unlike every other call, this keeps the user's git configuration."""
    inherited = {key: value for key, value in os.environ.items() if key not in _LOCATION_VARIABLES}
    deadline = monotonic() + timeout
    with TemporaryFile() as output, TemporaryFile() as errors:

        def written(file: IO[bytes]) -> str:
            raw = os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0)
            return without_credentials(process.text(raw.replace(b"\0", b"")))

        child = subprocess.Popen(
            ["git", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            env={**inherited, "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"},
            # So that a time-out ends ssh and the transport helpers too, and none can prompt.
            start_new_session=True,
        )
        try:
            while not _ends_within(child, min(_PROGRESS_SECONDS, deadline - monotonic())):
                if monotonic() >= deadline:
                    return Answer(False, "", f"no answer in {timeout:g} seconds", timed_out=True)
                if progress and (lines := written(errors).splitlines()):
                    progress(lines[-1].strip())
        finally:
            if child.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGTERM)
                child.wait()
        return Answer(child.returncode == 0, written(output), written(errors))


def _ends_within(child: subprocess.Popen[bytes], seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        child.wait(seconds)
    return child.returncode is not None
