"""A working copy for the sandbox, whose long history is packed once and shared between runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from orchestrata.git import checkouts
from orchestrata.git.repository import GitRepository
from orchestrata.sandbox import bubblewrap
from orchestrata.sandbox.bubblewrap import Mount
from orchestrata.sandbox.store import Store

# Each run packs the commits since the shared history. Beyond this many, a newer one is packed.
MAX_OWN_COMMITS = 200


@dataclass(frozen=True)
class Source:
    """A repository to check out from, and the store for what runs on it share."""

    git: GitRepository
    trunk: str
    store: Store

    @property
    def key(self) -> str:
        """Keeps what is stored for this repository apart from what is stored for others."""
        return sha256(bytes(self.git.path)).hexdigest()[:12]


@contextmanager
def written(
    source: Source, commit: str, folder: Path, pulse: Callable[[], None]
) -> Iterator[Mount]:
    """Writes the commit to `folder`, and yields the mount that its `.git` borrows history from."""
    git, prefix = source.git, f"history-{source.key}-"
    packed = (name.removeprefix(prefix) for name in source.store.names(prefix))
    near = [
        (count, base)
        for base in packed
        if (count := checkouts.commits_since(git, base, commit)) is not None
        and count <= MAX_OWN_COMMITS
    ]
    base = min(near)[1] if near else git.merge_base(commit, source.trunk) or commit
    with source.store.using(
        prefix + base, lambda objects: checkouts.pack(git, [base], objects, pulse), pulse
    ) as objects:
        checkouts.write(
            git, commit, folder, base=base, base_objects=bubblewrap.HISTORY, pulse=pulse
        )
        yield Mount(objects, bubblewrap.HISTORY)
