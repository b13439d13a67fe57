"""Promotions that had already made some of a branch's change, so that it rests on them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from orchestrata.facts import commits, staleness
from orchestrata.git import diffs, merges, trees
from orchestrata.git.repository import GitRepository
from orchestrata.models import Branch, Move, Repository
from orchestrata.rules.pins import PinKind, Tie
from orchestrata.rules.states import BranchState
from orchestrata.rules.wording import listed


def same_changes(branch: Branch, tree: str, carried: Sequence[Branch]) -> Iterator[Tie]:
    """The promotions whose revert would take from `tree` some of what the branch did too."""
    repository = branch.repository
    shared: defaultdict[int, set[str]] = defaultdict(set)
    for head in _heads(branch):
        fork = repository.fork_of(head)
        for move in _moves_in_its_way(repository, fork, head):
            if (
                move.branch
                and move.branch.state == BranchState.PROMOTED
                and move.branch not in carried
            ):
                shared[move.branch.pk] |= _shared_files(repository.git, move, fork, head, tree)
    for provider, paths in shared.items():
        if paths:
            reason = f"Changed {listed(sorted(paths))} exactly as #{provider} had"
            yield Tie(PinKind.SAME_CHANGE, provider, reason)


def _heads(branch: Branch) -> Iterator[str]:
    """Merging trunk hides what both sides did, so the head before each merge counts too."""
    if branch.head and staleness.moves_on_written_files(branch, since=branch.head_move):
        yield branch.head
    if branch.head_move > branch.dispatch_move:
        for origin in commits.origins(branch):
            if len(parents := branch.repository.git.parents(origin.commit)) > 1:
                yield from parents


def _moves_in_its_way(repository: Repository, fork: str, head: str) -> Iterator[Move]:
    """Since the fork, following the files that trunk has renamed."""
    git = repository.git
    if not (paths := {change.path for change in trees.changes(git, fork, head)}):
        return
    touches = staleness.touches_after(repository, staleness.move_at(repository, fork) or 0)
    for number, group in groupby(sorted(touches, key=attrgetter("move")), attrgetter("move")):
        if met := paths & {touch.subject.name for touch in group if touch.subject.is_file}:
            move = repository.moves.select_related("branch").get(number=number)
            if not all(trees.entry(git, move.commit, path).exists for path in met):
                paths.update(diffs.new_names(git, move.parent, move.commit, met))
            yield move


def _shared_files(git: GitRepository, move: Move, fork: str, head: str, tree: str) -> set[str]:
    """Reverting the move and redoing the change commute, except where both did the same thing."""

    def differing(one: str, other: str) -> set[str]:
        return {change.path for change in trees.changes(git, one, other)}

    reverted = merges.revert(git, move.commit, onto=tree)
    then_redone = merges.replay(git, before=fork, after=head, onto=reverted.tree)
    redone = merges.replay(git, before=fork, after=head, onto=tree)
    then_reverted = merges.revert(git, move.commit, onto=redone.tree)
    shared = differing(tree, reverted.tree) & differing(then_redone.tree, then_reverted.tree)
    return shared.difference(
        *(merge.conflicts for merge in (reverted, then_redone, redone, then_reverted))
    )
