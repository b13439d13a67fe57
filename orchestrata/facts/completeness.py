"""What a revision lacks of its own commits, and of the rolled-back work that it continues."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from django.db.models import Q, QuerySet

from orchestrata.facts import commit_edits
from orchestrata.facts.landings import Landing
from orchestrata.facts.provenance import Ground
from orchestrata.models import Branch
from orchestrata.rules import completeness, fates
from orchestrata.rules.completeness import Lack
from orchestrata.rules.fates import HunkFate
from orchestrata.rules.pins import PinKind
from orchestrata.rules.states import BranchState
from orchestrata.rules.subjects import SubjectKind


@dataclass(frozen=True)
class _StillOut:
    """How much of one rolled-back branch's work would stay off trunk if a revision landed."""

    # The files in which some of the rolled-back work would still be missing.
    paths: tuple[str, ...]
    is_back_on_trunk: bool
    # Whether a promotion that continues the rolled-back branch has since changed its files.
    has_successor: bool


def lacks(landing: Landing, ground: Ground, continued: list[Branch]) -> list[Lack]:
    """Returns what the revision is missing of its own commits and of the `continued` branches."""
    return _without_repeats([_own_lack(landing), *_continued_lacks(landing, ground, continued)])


def _own_lack(landing: Landing) -> Lack:
    """Returns what the revision is missing of its branch's own commits.

    Only a rollback, or the landing of commits that the branch was built on, can take such work out
    of a clean merge. So the comparison is skipped unless one may have come since it started.
    """
    branch, repository = landing.branch, landing.repository
    if not branch.head or repository.last_move <= branch.start_move:
        return Lack()
    if repository.last_rollback <= branch.start_move and not commit_edits.borrowed(branch):
        return Lack()
    return landing.comparison().lack(branch.head_move)


def _continued_lacks(landing: Landing, ground: Ground, sources: list[Branch]) -> Iterator[Lack]:
    """Yields what the revision is missing of each rolled-back source, and of its providers."""
    for source in sources:
        if (out := _still_out(landing, source)).is_back_on_trunk:
            continue
        writes = source.current_revision.state_writes
        keys = [
            key
            for key, encoded in writes.items()
            if key not in landing.revision.state_writes and ground.after.encoded(key) != encoded
        ]
        declared = {row.subject for row in landing.branch.precondition_list}
        needs = {row.name for row in source.precondition_list if row.subject not in declared}
        yield Lack(source.pk, out.paths, tuple(keys), tuple(sorted(needs)))
        for provider in _providers_gone_since(source):
            # If a provider has landed again without some of its work, the dependent need not bring
            # that work.
            if provider not in sources and not (out := _still_out(landing, provider)).has_successor:
                yield Lack(provider.pk, out.paths)


def _providers_gone_since(source: Branch) -> QuerySet[Branch]:
    """Returns the providers of `source` that were rolled back after it.

    Leaves out providers pinned for a precondition or an inferred name, which are traced anyway.
    """
    pins = source.pins.exclude(kind__in=[PinKind.PRECONDITION, PinKind.INFERRED])
    gone = Branch.objects.filter(pk__in=pins.values("provider"))
    return gone.filter(rollback_move__gt=source.rollback_move)


def _still_out(landing: Landing, source: Branch) -> _StillOut:
    rollback = source.rollback_move
    touches = landing.repository.touches.filter(number=rollback, kind=SubjectKind.FILE)
    # If a rewrite of history dropped the source, that move may have changed other files too.
    its_own = Q(move__branch=source) | Q(digest__in=source.writes.values("digest"))
    paths = set(touches.filter(its_own).values_list("name", flat=True))
    history = landing.history(paths, after=rollback - 1)
    hunks: list[HunkFate] = [
        each for each in fates.of(history, landing.edits) if each.change.number == rollback
    ]
    work = landing.beginnings(history)
    missing = completeness.still_rolled_back(hunks, landing.edits, work)
    since = [each.branch for each in history if each.branch]
    promoted = Branch.objects.filter(pk__in=since, state=BranchState.PROMOTED).select_related(
        "revision"
    )
    return _StillOut(
        paths=tuple(sorted(map(work.renames.one_name, missing))),
        is_back_on_trunk=bool(paths and not hunks),
        has_successor=any(
            earlier.branch == source.pk and earlier.is_continued
            for branch in promoted
            for earlier in branch.current_revision.source_list
        ),
    )


def _without_repeats(lacks: list[Lack]) -> list[Lack]:
    """Drops empty lacks, and the branch's own (the first) if the others name all of its files.

    Rolled-back commits in a head count as the branch's own too, and one finding for them is enough.
    """
    own, *others = lacks
    named = {path for lack in others for path in lack.paths}
    if named.issuperset(own.paths):
        return [replace(lack, commits=own.commits) for lack in others if lack]
    return list(filter(None, lacks))
