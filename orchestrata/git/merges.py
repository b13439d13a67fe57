"""Merges without a work tree. They use git itself, as libgit2 misses some rename conflicts."""

from dataclasses import dataclass
from functools import lru_cache, reduce
from pathlib import Path

from orchestrata.git import process
from orchestrata.git.repository import GitRepository


@dataclass(frozen=True)
class Merge:
    tree: str
    conflicts: tuple[str, ...] = ()


def merge(git: GitRepository, ours: str, theirs: str) -> Merge:
    """Merge two commits from the base that their history gives."""
    if git.parents(theirs) == [ours]:
        return Merge(git.tree_of(theirs))
    return _merge(git.path, ours, theirs)


@lru_cache(maxsize=4096)
def _merge(repository: Path, ours: str, theirs: str) -> Merge:
    options = ("--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories")
    done = process.run(repository, "merge-tree", *options, ours, theirs, ok=(0, 1))
    tree, *names = (process.text(field) for field in done.stdout.rstrip(b"\0").split(b"\0"))
    if not tree:
        raise process.GitError(f"git merge-tree failed: {process.text(done.stderr).strip()}")
    if done.returncode == 0:
        return Merge(tree)
    # A conflict over where a renamed folder went leaves no single file conflicted.
    return Merge(tree, tuple(names) or ("a renamed folder",))


def common_base(git: GitRepository, ours: str, theirs: str) -> str | None:
    """The commit that a merge starts from. Several bases are merged into one, as git does."""
    found = process.run(git.path, "merge-base", "--all", ours, theirs, ok=(0, 1))
    if not (bases := found.stdout.decode().split()):
        return None
    return reduce(lambda one, other: git.scaffold(merge(git, one, other).tree, one, other), bases)


def replay(git: GitRepository, *, before: str, after: str, onto: str) -> Merge:
    """Apply the change from `before` to `after` on `onto`, whatever history says of them."""
    old, new, target = before, after, onto
    before, after, onto = (git.tree_of(commit) for commit in (before, after, onto))
    if before == after:
        return Merge(onto)
    if onto in (before, after):
        return Merge(after)
    # Before 2.40, merge-tree cannot be told its base.
    if git.find_commit(new) and git.parents(new)[:1] == [old]:
        descends = git.find_commit(target) and git.merge_base(target, new) == old
        return merge(git, target if descends else git.scaffold(onto, old), new)
    base = git.scaffold(before)
    return merge(git, git.scaffold(onto, base), git.scaffold(after, base))


def revert(git: GitRepository, commit: str, *, onto: str) -> Merge:
    return replay(git, before=commit, after=git.parents(commit)[0], onto=onto)
