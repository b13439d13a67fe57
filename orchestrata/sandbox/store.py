"""Folders that are costly to build and safe to lose, kept on disk within a budget.

Each entry's own folder is its lock: exclusive while it is built or deleted, shared while it is
used. The kernel frees a dead worker's locks, and a half-built entry lacks its `ready` file.
"""

import fcntl
import os
import shutil
import stat
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

UNUSED_SECONDS = 14 * 24 * 3600

# It holds the entry's size, and its time is that of the last use.
_READY = "ready"


@dataclass(frozen=True)
class Store:
    path: Path
    budget_bytes: int

    def names(self, prefix: str) -> list[str]:
        return [ready.parent.name for ready in self.path.glob(f"{prefix}*/{_READY}")]

    @contextmanager
    def using(
        self, name: str, build: Callable[[Path], None], while_waiting: Callable[[], None]
    ) -> Iterator[Path]:
        """Yields the entry's content, after calling `build` on an empty folder if there is none.

        While another process builds it, calls `while_waiting`, which may raise to give up.
        """
        entry = self.path / name
        while (held := self._hold(entry)) is None:
            while_waiting()
            time.sleep(0.2)
        try:
            if not (entry / _READY).exists():
                self._build(entry, build)
                with self._locked():
                    fcntl.flock(held, fcntl.LOCK_SH)
                self.prune()
            (entry / _READY).touch()
            yield entry / "content"
        finally:
            os.close(held)

    def prune(self) -> None:
        """Deletes what is half-built or long unused, then the least lately used over the budget.

        An entry that is in use stays.
        """
        doomed, total = [], 0
        with self._locked():
            found = [(*_last_use_and_size(each), each) for each in self.path.iterdir()]
            for used, size, entry in sorted(found, reverse=True):
                is_wanted = time.time() - used < UNUSED_SECONDS
                if (is_wanted and total + size <= self.budget_bytes) or (
                    held := _try_lock(entry, fcntl.LOCK_EX)
                ) is None:
                    total += size
                else:
                    (entry / _READY).unlink(missing_ok=True)
                    doomed.append((held, entry.rename(self.path / f"deleted-{uuid4().hex}")))
        for held, entry in doomed:
            try:
                remove(entry)
            finally:
                os.close(held)

    def _hold(self, entry: Path) -> int | None:
        with self._locked():
            entry.mkdir(exist_ok=True)
            return _try_lock(entry, fcntl.LOCK_SH if (entry / _READY).exists() else fcntl.LOCK_EX)

    def _build(self, entry: Path, build: Callable[[Path], None]) -> None:
        content = entry / "content"
        remove(content)
        content.mkdir()
        try:
            build(content)
        except BaseException:
            remove(content)
            raise
        # A power cut must not leave an entry that is marked as ready and lacks files.
        subprocess.run(["sync", "--file-system", content], check=False)
        (entry / _READY).write_text(str(size_of(content)))

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self.path.mkdir(mode=0o700, exist_ok=True)
        held = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(held, fcntl.LOCK_EX)
            yield
        finally:
            os.close(held)


def size_of(folder: Path) -> int:
    """Returns the disk that a folder takes. It follows no symlink, and files may come and go."""
    total = 0
    for parent, folders, files in os.walk(folder):
        for name in (*folders, *files):
            with suppress(OSError):
                total += max(Path(parent, name).lstat().st_blocks, 1) * 512
    return total


def open_up(folder: Path) -> None:
    """Makes every folder inside writable. Go, for one, leaves its module cache read-only."""
    for parent, folders, _ in os.walk(folder):
        for each in (Path(parent, name) for name in folders):
            with suppress(OSError):
                if not each.is_symlink():
                    each.chmod(each.stat().st_mode | stat.S_IRWXU)


def remove(folder: Path) -> None:
    open_up(folder)
    shutil.rmtree(folder, ignore_errors=True)


def _try_lock(entry: Path, mode: int) -> int | None:
    try:
        held = os.open(entry, os.O_RDONLY | os.O_DIRECTORY)
    except OSError:
        return None
    try:
        fcntl.flock(held, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(held)
        return None
    return held


def _last_use_and_size(entry: Path) -> tuple[float, int]:
    try:
        return (entry / _READY).stat().st_mtime, int((entry / _READY).read_text())
    except (OSError, ValueError):
        return 0, 0
