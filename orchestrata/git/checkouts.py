"""Writing a working copy whose `.git` reaches one commit's history, and nothing else."""

import subprocess
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from orchestrata.git import process, storage
from orchestrata.git.repository import GitRepository

# The working copy is copied before it is used, so only a file's size and time can match the index.
_CONFIG = "[core]\nrepositoryformatversion = 0\ncheckStat = minimal\ntrustctime = false\n"


def pack(
    git: GitRepository, revisions: Iterable[str], objects: Path, pulse: Callable[[], None]
) -> None:
    """Packs what `revisions` reach into the new object folder `objects`.

    `pulse` is called while git works, and may raise to stop it.
    """
    (objects / "pack").mkdir(parents=True)
    # Git writes its temporary files in the object folder, so that must be the new one.
    environment = process.environment(
        GIT_OBJECT_DIRECTORY=str(objects),
        GIT_ALTERNATE_OBJECT_DIRECTORIES=f'"{git.path / "objects"}"',
    )
    arguments = ("--revs", "--quiet", "--delta-base-offset", str(objects / "pack" / "pack"))
    with TemporaryFile() as wanted, TemporaryFile() as errors:
        wanted.write("".join(f"{each}\n" for each in revisions).encode())
        wanted.seek(0)
        with subprocess.Popen(
            process.command(git.path, "pack-objects", *arguments),
            stdin=wanted,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            env=environment,
        ) as child:
            try:
                while child.poll() is None:
                    pulse()
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(0.2)
            finally:
                child.kill()
        if child.returncode:
            errors.seek(0)
            raise process.GitError(f"git pack-objects failed: {process.text(errors.read())}")


def write(
    git: GitRepository,
    commit: str,
    folder: Path,
    *,
    base: str,
    base_objects: str,
    pulse: Callable[[], None],
) -> None:
    """Writes the commit's files to the new `folder`, with a `.git` that is detached at the commit.

    The history up to `base` is borrowed from the object folder `base_objects`. Unlike
    `git archive`, this lets no attribute leave a file out.
    """
    own = folder / ".git"
    for name in ("refs", "info", "objects/info"):
        (own / name).mkdir(parents=True)
    arguments = (f"--work-tree={folder}", "read-tree", "--reset", "-u", commit)
    process.run(git.path, *arguments, GIT_INDEX_FILE=str(own / "index"))
    tags = git.run(
        "for-each-ref", f"--merged={commit}", "--format=%(objectname) %(refname)", "refs/tags"
    )
    tagged = [line.split()[0].decode() for line in tags.splitlines()]
    pack(git, [commit, *tagged, f"^{base}"], own / "objects", pulse)
    (own / "objects/info/alternates").write_text(f"{base_objects}\n")
    (own / "packed-refs").write_bytes(tags)
    (own / "config").write_text(_CONFIG)
    known = filter(git.find_commit, storage.shallow_ends(git).split())
    if ends := [end for end in known if git.is_ancestor(end, commit)]:
        (own / "shallow").write_text("".join(f"{end}\n" for end in ends))
    (own / "HEAD").write_text(f"{commit}\n")


def commits_since(git: GitRepository, base: str, commit: str) -> int | None:
    """Counts the commits that `commit` adds to `base`. None if `base` is not in its history."""
    if not git.find_commit(base):
        return None
    ahead, behind = git.objects.ahead_behind(commit, base)
    return None if behind else ahead


def entries(git_dir: Path, commit_or_tree: str) -> dict[str, str]:
    """Returns every file and submodule of a tree by its path, as "MODE TYPE ID"."""
    listing = process.text(process.run(git_dir, "ls-tree", "-r", "-z", commit_or_tree).stdout)
    rows = (row.partition("\t") for row in listing.split("\0")[:-1])
    return {path: entry for entry, _, path in rows}


def submodules(git: GitRepository, commit: str) -> list[str]:
    return [path for path, entry in entries(git.path, commit).items() if entry.startswith("16")]
