"""A repository's objects in bulk: checking, packing, copying out and copying back."""

import shutil
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from orchestrata.git import process
from orchestrata.git.repository import GitRepository

LOOSE_OBJECTS = 2000


def faults(git: GitRepository) -> list[str]:
    """Runs `git fsck`, and returns up to 10 lines that report real damage."""
    done = subprocess.run(
        process.command(git.path, "fsck", "--no-dangling", "--no-progress"),
        capture_output=True,
        env=process.environment(),
    )
    lines = process.text(done.stdout + done.stderr).splitlines()
    # Old histories often have commits that are merely ill-formed, and were imported as they are.
    damage = [line for line in lines if not line.startswith(("warning", "notice", "error in "))]
    return damage[:10] if done.returncode else []


def is_untidy(git: GitRepository) -> bool:
    """Whether the repository has more than about `LOOSE_OBJECTS` loose objects.

    Objects spread evenly over 256 folders, so counting two of the folders gives an estimate.
    """
    sample = (git.path / "objects" / folder for folder in ("17", "a4"))
    return 128 * sum(1 for folder in sample for _ in folder.glob("*")) > LOOSE_OBJECTS


def repack(git: GitRepository) -> None:
    """Rolls loose objects and small packs together. It deletes no object, reachable or not."""
    _stream(
        git.path, "-c", "repack.writeBitmaps=false", "repack", "-d", "-q", "-n", "--geometric=2"
    )


def pack_refs(git: GitRepository) -> None:
    """Moves the loose refs into the `packed-refs` file. Call with the lock held."""
    (git.path / "packed-refs.lock").unlink(missing_ok=True)
    with git.lock_descriptor() as descriptor:
        process.run(git.path, "pack-refs", "--all", inherit=[descriptor])


def shallow_ends(git: GitRepository) -> str:
    """Returns git's `shallow` file: the commits whose parents a shallow import lacks."""
    file = git.path / "shallow"
    return file.read_text() if file.exists() else ""


def copy_out(git: GitRepository, tips: Iterable[str], destination: IO[bytes]) -> None:
    """Writes a pack of every object that is reachable from `tips` to `destination`."""
    with TemporaryFile(dir=git.path) as wanted, TemporaryFile(dir=git.path) as pack:
        wanted.write("".join(f"{tip}\n" for tip in set(tips)).encode())
        _stream(git.path, "pack-objects", "--revs", "--stdout", "-q", source=wanted, sink=pack)
        pack.seek(0)
        shutil.copyfileobj(pack, destination)


def copy_in(
    folder: Path, pack: IO[bytes], refs: Mapping[str, str], head: str, shallow: str
) -> None:
    """Creates a bare repository in `folder` from a pack that `copy_out` wrote, and its refs."""
    folder.mkdir()
    _stream(folder, "init", "--quiet", "--bare", "--template=")
    if shallow:
        (folder / "shallow").write_text(shallow)
    with TemporaryFile(dir=folder) as objects, TemporaryFile(dir=folder) as updates:
        shutil.copyfileobj(pack, objects)
        _stream(folder, "index-pack", "--stdin", source=objects)
        updates.write("".join(f"create {ref} {tip}\n" for ref, tip in refs.items()).encode())
        _stream(folder, "update-ref", "--stdin", source=updates)
    _stream(folder, "symbolic-ref", "HEAD", head)


def _stream(
    folder: Path, *arguments: str, source: IO[bytes] | None = None, sink: IO[bytes] | None = None
) -> None:
    """Runs git with files as its input and output.

    There is no time limit, because the work grows with the repository.
    """
    if source:
        source.seek(0)
    done = subprocess.run(
        process.command(folder, *arguments),
        stdin=source or subprocess.DEVNULL,
        stdout=sink or subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=process.environment(),
    )
    if done.returncode:
        raise process.GitError(f"git failed: {process.text(done.stderr).strip()}")
