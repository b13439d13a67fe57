"""Promotions that had already made some of a branch's change, so that it rests on them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from orchestrata.facts import commits, staleness
from orchestrata.git import diffs, merges, trees
from orchestrata.git.repository import GitRepository
from orchestrata.models import Branch, Move, Repository
from orchestrata.rules.pins import PinKind, Tie
from orchestrata.rules.states import BranchState
from orchestrata.rules.subjects import SubjectKind
from orchestrata.rules.wording import listed


def same_changes(branch: Branch, tree: str, carried: Sequence[Branch]) -> Iterator[Tie]:
    """The promotions whose revert would take from `tree` some of what the branch did too."""
    repository = branch.repository
    shared: defaultdict[int, set[str]] = defaultdict(set)
    for head, until in _stretches(branch):
        fork = repository.fork_of(head)
        for move in _moves_in_its_way(repository, head, fork, until):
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


def _stretches(branch: Branch) -> Iterator[tuple[str, str]]:
    """Each head that it has had, with the trunk commit that this head went on to meet.

    Merging trunk hides what both sides did, so the heads before each merge count too.
    """
    repository = branch.repository
    if branch.head and staleness.moves_on_written_files(branch, since=branch.head_move):
        yield branch.head, repository.tip
    for origin in commits.origins(branch):
        if len(parents := repository.git.parents(origin.commit)) > 1:
            met = repository.fork_of(origin.commit)
            yield from ((parent, met) for parent in parents)


def _moves_in_its_way(repository: Repository, head: str, fork: str, until: str) -> Iterator[Move]:
    """Those on the files that it changed, which are followed through trunk's renames."""
    git = repository.git
    if fork == until or not (paths := {change.path for change in trees.changes(git, fork, head)}):
        return
    after, last = (staleness.move_at(repository, each) or 0 for each in (fork, until))
    touches = repository.touches.filter(kind=SubjectKind.FILE, number__range=(after + 1, last))
    for number, rows in groupby(
        touches.order_by("number").values_list("number", "name"), itemgetter(0)
    ):
        if met := paths.intersection(name for _, name in rows):
            move = repository.moves.select_related("branch").get(number=number)
            if not all(trees.entry(git, move.commit, path).exists for path in met):
                renamed = diffs.renames(git, move.parent, move.commit)
                paths.update(renamed[path] for path in met & renamed.keys())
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
