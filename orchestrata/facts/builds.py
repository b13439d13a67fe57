"""What a branch's head comes to when it is merged onto today's trunk."""

from dataclasses import dataclass

from orchestrata.git import merges
from orchestrata.models import Branch


@dataclass(frozen=True)
class Build:
    onto: str
    merge: merges.Merge


def build(branch: Branch) -> Build:
    git, tip = branch.repository.git, branch.repository.tip
    if not branch.head:
        return Build(tip, merges.Merge(git.tree_of(tip)))
    return Build(tip, merges.merge(git, tip, branch.head))
