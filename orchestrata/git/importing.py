"""Copying a repository in from a path or URL. The source is only ever read."""

import os
import re
import subprocess
from pathlib import Path

from orchestrata.git import process
from orchestrata.rules.errors import Invalid
from orchestrata.rules.wording import listed

_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
# Inside a git hook these would point git at the caller's repository.
_LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")


def without_credentials(words: str) -> str:
    return _CREDENTIALS.sub("", words)


def choose_trunk(source: str, wanted: str | None) -> str:
    listing = _read_source(source, "ls-remote", "--symref", "--", source, "HEAD", "refs/heads/*")
    names: list[str] = re.findall(r"^\w+\trefs/heads/(.+)$", listing, re.MULTILINE)
    shown = without_credentials(source)
    if not names:
        raise Invalid("source", f"{shown} has no commits on any branch. Commit something first.")
    if re.search(r"^\w{64}\t", listing, re.MULTILINE):
        raise Invalid("source", f"{shown} uses SHA-256 object names. Only SHA-1 is supported.")
    default: list[str] = re.findall(r"^ref: refs/heads/(.+)\tHEAD$", listing, re.MULTILINE)
    trunk = wanted.removeprefix("refs/heads/") if wanted else next(iter(default), "")
    if trunk in names:
        return trunk
    if not wanted and len(names) == 1:
        return names[0]
    problem = f"has no branch {wanted!r}" if wanted else "has no default branch"
    raise Invalid("trunk", f"{shown} {problem}. Name one of {listed(names, most=10)} as trunk.")


def clone(source: str, trunk: str, destination: Path) -> None:
    _read_source(
        source,
        *("-c", "core.fsync=all", "clone", "--quiet", "--bare", "--no-local", "--template="),
        *("--origin=origin", "--single-branch", f"--branch={trunk}"),
        *("--", source, str(destination)),
    )
    # The source's address may hold a password.
    process.run(destination, "config", "--remove-section", "remote.origin")


def _read_source(source: str, *arguments: str) -> str:
    """Unlike every other call, this keeps the user's git configuration, for its credentials."""
    inherited = {key: value for key, value in os.environ.items() if key not in _LOCATION_VARIABLES}
    done = subprocess.run(
        ["git", *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env={**inherited, "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"},
    )
    if done.returncode:
        cause = process.text(done.stderr).strip().partition("\n")[0].removeprefix("fatal: ")
        message = f"Cannot read {source} as a git repository ({cause}). Check the path or URL."
        raise Invalid("source", without_credentials(message))
    return process.text(done.stdout)
