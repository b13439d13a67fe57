"""Building a check's set-up with the network, and lending what it installed to runs without."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic

from orchestrata.git import checkouts
from orchestrata.rules import paths
from orchestrata.rules import setups as rules
from orchestrata.rules.check_definitions import Check
from orchestrata.sandbox import bubblewrap, checkout, mirrors, store, watching
from orchestrata.sandbox.bubblewrap import SETUP, WORK, Mount

# Test runners write to these folders of `node_modules`, so each run gets empty ones.
_NODE_CACHES = (".cache", ".tmp", ".vite", ".vite-temp", ".vitest")
_MEASURE_SECONDS = 3
_MAX_SEARCHED_BYTES = 1024**2
# A shorter credential could be an ordinary word in some package.
_DISTINCTIVE_LENGTH = 12


class Failed(Exception):
    """The set-up failed, for the reason that the message gives. Nothing of it is kept."""


@contextmanager
def using(
    check: Check,
    source: checkout.Source,
    origin: rules.Origin,
    hidden: Collection[Path],
    log: watching.Log,
) -> Iterator[list[Mount]]:
    """Yields the read-only mounts that give a run its set-up, which is built first if need be."""
    said = set()

    def wait() -> None:
        if "waiting" not in said:
            said.add("waiting")
            log.say("Waiting for another run to finish this set-up")
        log.pulse()

    def build(folder: Path) -> None:
        said.add("building")
        log.say(f"Setting up on {origin.commit[:10]}, with the network")
        _build(check, source, origin.commit, folder, hidden, log)

    with source.store.using(f"setup-{source.key}-{origin.key(check)}", build, wait) as folder:
        done = "The set-up is done, and kept" if "building" in said else "Using the kept set-up"
        log.say(f"{done}. Running the check {'with' if check.network else 'without'} the network")
        yield [Mount(folder / "setup", SETUP), *_mounts(folder)]


def _mounts(folder: Path) -> Iterator[Mount]:
    for number, name in enumerate((folder / "index").read_bytes().split(b"\0")[:-1]):
        inside = f"{WORK}/{os.fsdecode(name)}"
        caches = _NODE_CACHES if inside.endswith("/node_modules") else ()
        yield Mount(folder / str(number), inside, scratch=caches)


def _build(
    check: Check,
    source: checkout.Source,
    commit: str,
    folder: Path,
    hidden: Collection[Path],
    log: watching.Log,
) -> None:
    """Runs the set-up in `folder`, and leaves there only what runs are to have."""
    found = mirrors.discover(os.environ)
    log.credentials = found.credentials
    work, home, own = folder / "work", folder / "home", folder / "setup"
    for each in (home, own):
        each.mkdir()
    for name, content in found.files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(content)
    with checkout.written(source, commit, work, log.pulse) as history:
        places = ((work, WORK), (home, "/tmp"), (own, SETUP))
        mounts = [*(Mount(*place, is_writable=True) for place in places), history]
        command = bubblewrap.for_setup(check, mounts, found, hidden)
        too_big = _disk_watch(folder, source.store.budget_bytes)
        cause, _ = watching.execute(check, command, log, too_big)
    store.open_up(folder)
    if cause := cause or _disk_watch(folder, source.store.budget_bytes)():
        raise Failed(cause)
    # A submodule is kept only if its pointer is among what the set-up is keyed by.
    submodules = paths.matching(check.setup_files, checkouts.submodules(source.git, commit))
    tracked = checkouts.entries(source.git.path, commit)
    kept = list(_installed(work, {each for p in tracked for each in paths.lineage(p)}, submodules))
    for number, path in enumerate(kept):
        _keep(work / path, folder / str(number))
    (folder / "index").write_bytes(b"".join(os.fsencode(path) + b"\0" for path in kept))
    store.remove(work)
    store.remove(home)
    _vet(folder, found.credentials)


def _installed(work: Path, tracked: Collection[str], submodules: Collection[str]) -> Iterator[str]:
    """Yields the paths in the tree that hold installed packages.

    All else that the set-up wrote there is dropped, since it may be built from the code of the
    set-up's tree, and a run must test its own.
    """
    for parent, folders, files in os.walk(work):
        for name in sorted([*folders, *files]):
            path = Path(parent, name)
            relative = str(path.relative_to(work))
            if path.is_symlink() or not (path.is_dir() or path.is_file()):
                continue
            is_new = relative not in tracked
            is_fetched = relative in submodules and path.is_dir() and any(path.iterdir())
            is_virtualenv = path.is_dir() and (path / "pyvenv.cfg").is_file()
            if is_kept := is_fetched or (is_new and (is_virtualenv or rules.is_installed(name))):
                yield relative
            if name in folders and (is_kept or name == ".git"):
                folders.remove(name)


def _keep(path: Path, kept: Path) -> None:
    path.rename(kept)
    if not kept.is_dir():
        return
    # A submodule's `.git` file points into the set-up's own `.git`, which goes.
    if (kept / ".git").is_file():
        (kept / ".git").unlink()
    for name in _NODE_CACHES if path.name == "node_modules" else ():
        if (kept / name).is_symlink() or not (kept / name).is_dir():
            (kept / name).unlink(missing_ok=True)
            (kept / name).mkdir()


def _vet(folder: Path, credentials: Collection[str]) -> None:
    """Raises `Failed` if a run would get a copy of the set-up's code, or a mirror's credential."""
    for parent, _, files in os.walk(folder):
        for name in files if credentials else {"direct_url.json"}.intersection(files):
            file = Path(parent, name)
            if file.is_symlink() or not file.is_file() or file.stat().st_size > _MAX_SEARCHED_BYTES:
                continue
            file.chmod(file.stat().st_mode | 0o600)
            content = file.read_bytes()
            if name == "direct_url.json" and rules.is_copy_of_tree(content, WORK):
                raise Failed(
                    f"it installed a copy of {file.parent.name.partition('-')[0]}, which runs "
                    "would test in place of their own code. Install it with `pip install -e`"
                )
            _strip_credentials(file, content, credentials)


def _strip_credentials(file: Path, content: bytes, credentials: Collection[str]) -> None:
    if not (present := [each for each in map(os.fsencode, credentials) if each in content]):
        return
    # Some package managers note their registry's address, login included.
    stripped = re.sub(b"://(%b)@" % b"|".join(map(re.escape, present)), b"://", content)
    if any(each in stripped for each in present if len(each) >= _DISTINCTIVE_LENGTH):
        raise Failed(f"it left a credential of the server's in {file.name}, for runs to read")
    if stripped != content:
        file.write_bytes(stripped)


def _disk_watch(folder: Path, most: int) -> Callable[[], str]:
    """Returns a function that says if the folder has outgrown `most` bytes. It measures seldom."""
    due = 0.0

    def excess() -> str:
        nonlocal due
        if monotonic() < due:
            return ""
        size, due = store.size_of(folder), monotonic() + _MEASURE_SECONDS
        return f"it took over {most // 1024**2:,} MiB of disk" if size > most else ""

    return excess
