"""The moves of trunk, and the commits of providers, whose work a revision would take away."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import dropwhile
from typing import Any

from django.db.models import QuerySet

from orchestrata.facts import commit_edits, staleness
from orchestrata.facts.landings import Landing
from orchestrata.git import trees
from orchestrata.models import Branch, Move, Touch, Write
from orchestrata.models.prepared import prepared
from orchestrata.rules import erasure, fates, stacks
from orchestrata.rules.blame import Change
from orchestrata.rules.erasure import Beginnings, Erasures, Undo
from orchestrata.rules.fates import Fate
from orchestrata.rules.states import BranchState
from orchestrata.rules.subjects import SubjectKind, paths_in

# How many moves under a branch's head are searched for signs that the head is an old snapshot.
MAX_TAKEN_BACK = 20


def since_its_start(landing: Landing, builds_on: list[int], reverses: list[int]) -> Erasures:
    """Finds what the revision erases of the moves made since its work is known to have begun.

    `builds_on` numbers the promotions whose commits the branch contains, and `reverses` the
    rollbacks that it is meant to reverse.
    """
    branch, sources = landing.branch, landing.revision.source_list
    copied: dict[str, int] = {}
    for source in (each for each in sources if each.places):
        start = Branch.objects.values_list("start_move", flat=True).get(pk=source.branch)
        copied |= {path: min(start, copied.get(path, start)) for path in source.places}
    since = min([branch.start_move, *copied.values()])
    # Both sides can have emptied a file that the revision's own diff then does not show.
    earlier_paths = _once_written(landing, since)
    if not (earlier_paths or staleness.moves_on_written_files(branch, since=since)):
        return Erasures()
    written = paths_in(staleness.written(branch))
    history = landing.history({*landing.paths, *written, *earlier_paths}, after=since)

    # Reading the branch's commits is the costly part, and most revisions keep every hunk.
    @cache
    def work() -> Beginnings:
        known = landing.beginnings(history)
        return replace(known, copied_from=copied, builds_on=builds_on, reverses=reverses)

    moved_after = cache(lambda change: work().moved_after(landing.edits, change))
    hunks = [each for each in fates.of(history, landing.edits, moved_after) if each.change.number]
    if all(each.fate is Fate.KEPT and not each.reappears for each in hunks):
        return Erasures()
    return erasure.erased(hunks, work())


def _once_written(landing: Landing, since: int) -> set[str]:
    """Returns the files that the branch's commits changed before its head last took in trunk."""
    if landing.branch.head_move <= since:
        return set()
    older = (commit for commit in landing.commits if commit.seen < landing.branch.head_move)
    return {edit.old_path for commit in older for edit in commit.edits}


def of_providers(landing: Landing) -> Iterator[Undo]:
    """Yields what the revision erases of commits that its providers pushed after its work began."""
    branch, owners = landing.branch, commit_edits.owners(landing.branch)
    after_its_first = list(dropwhile(lambda commit: owners[commit] != branch.pk, owners))
    if not (providers := {owners[commit] for commit in after_its_first} - {branch.pk}):
        return
    read, renames = {commit.id: commit for commit in landing.commits}, landing.renames([])
    pushed = [read[commit] for commit in owners if commit in read]
    for provider in sorted(providers):
        late = [read[id] for id in after_its_first if id in read and owners[id] == provider]
        first = pushed.index(late[0]) if late else len(pushed)
        in_head = [commit for commit in pushed[first:] if not commit.is_replaced]
        update = stacks.Update(provider, late, earlier=pushed[:first], later=in_head)
        yield from stacks.erased(update, landing.edits, renames)


def recent_moves(landing: Landing) -> list[Move]:
    """Returns the last moves on the revision's files in effect under its head, oldest first."""
    last = landing.branch.head_move
    if not (last and landing.branch.head):
        return []
    recent = landing.moves_on(landing.paths, after=last - MAX_TAKEN_BACK, until=last)
    return [move for move in recent if not (move.branch and 0 < move.branch.rollback_move <= last)]


def taken_back(landing: Landing, recent: list[Move]) -> list[Change]:
    """Returns the latest moves under the head of which the revision keeps nothing, newest first.

    The run is unbroken: it ends at the first move that is kept in part, or that changed a file
    which the branch does not write.
    """
    branch, last = landing.branch, landing.branch.head_move
    elsewhere = next(iter(_last_move_on_other_files(branch.repository_id, branch.pk, last)), 0)

    def back_to(after: int) -> list[Change]:
        history = landing.history(landing.paths, after=after)
        lasting = (each for each in history[::-1] if 0 < each.number <= last and not each.undoes)
        return erasure.taken_back(fates.of(history, landing.edits), lasting)

    # The newest move is tried alone first, as nearly every revision keeps that one.
    if recent[-1].number > elsewhere and back_to(recent[-1].number - 1):
        return back_to(max(elsewhere, last - MAX_TAKEN_BACK))
    return []


def stale_copies(landing: Landing, recent: list[Move]) -> Iterator[Undo]:
    """Yields the moves that a file copied from a clone older than the dispatch may be undoing.

    Each file is judged only against the last of the `recent` moves that changed it.
    """
    git, unjudged = landing.repository.git, set(landing.paths)
    for move in reversed(recent):
        if not unjudged:
            return
        paths = unjudged & trees.changed_paths(git, move.parent, move.commit)
        if paths and move.number <= landing.branch.start_move:
            # The move changed only `paths` of these. For the newest move, asking for them all
            # reuses the history that `taken_back` has read.
            history = landing.history(unjudged, after=move.number - 1)
            ours = [edit for edit in landing.edits if edit.old_path in paths]
            hunks = fates.of(history, ours)
            yield from erasure.stale_copies(history[0], hunks, landing.edits)
        unjudged -= paths


@prepared
def _last_move_on_other_files(repository: int, branch: int, until: int) -> QuerySet[Any, int]:
    """The last move up to `until`, not rolled back, on a file that the branch does not write."""
    its_files = Write.objects.filter(branch=branch).values("digest")
    touches = Touch.objects.filter(repository=repository, kind=SubjectKind.FILE, number__lte=until)
    others = touches.exclude(digest__in=its_files)
    lasting = others.exclude(move__branch__state=BranchState.ROLLED_BACK)
    return lasting.order_by("-number").values_list("number", flat=True)[:1]
