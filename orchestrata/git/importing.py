"""Copying a repository in from a path or URL. The source is only ever read."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from orchestrata.git import process, remotes
from orchestrata.git.remotes import Progress, without_credentials
from orchestrata.git.upstream import REMOTE
from orchestrata.rules.errors import Invalid
from orchestrata.rules.wording import listed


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


def require_pushable(source: str, trunk: str) -> None:
    folder = unquote(urlsplit(source).path) if source.startswith("file://") else source
    if not Path(folder).is_dir():
        return
    checkouts = remotes.run("-C", folder, "worktree", "list", "--porcelain").output
    if f"branch refs/heads/{trunk}" in checkouts.splitlines():
        raise Invalid(
            "source",
            f"{source} has {trunk} checked out, and a push would leave its files out of step. "
            "Use its forge's URL or a bare clone as the upstream, or import it without one.",
        )


def clone(
    source: str, trunk: str, destination: Path, *, upstream: bool, progress: Progress | None
) -> None:
    _read_source(
        source,
        *("-c", "core.fsync=all", "clone", "--progress", "--bare", "--no-local", "--template="),
        *(f"--origin={REMOTE}", "--single-branch", f"--branch={trunk}"),
        *("--", source, str(destination)),
        progress=progress,
    )
    # The source's address may hold a password, so it is kept only where it is needed.
    if not upstream:
        process.run(destination, "config", "--remove-section", f"remote.{REMOTE}")


def _read_source(source: str, *arguments: str, progress: Progress | None = None) -> str:
    answer = remotes.run(*arguments, progress=progress)
    if not answer.ok:
        cause = next(iter(re.findall(r"^fatal: (.*)", answer.errors, re.MULTILINE)), "git failed")
        message = f"Cannot read {source} as a git repository ({cause}). Check the path or URL."
        raise Invalid("source", without_credentials(message))
    return answer.output
