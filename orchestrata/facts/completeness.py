"""What a revision lacks of its own commits, and of the rolled-back work that it continues."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from django.db.models import Q, QuerySet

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
    """How a revision stands to one rolled-back branch."""

    # The files in which some of that branch's work would stay out.
    paths: tuple[str, ...]
    is_back_on_trunk: bool
    # Whether a promotion that continues it has since changed its files.
    has_successor: bool


def lacks(landing: Landing, ground: Ground, continued: list[Branch]) -> list[Lack]:
    return _without_repeats([_own_lack(landing), *_continued_lacks(landing, ground, continued)])


def _own_lack(landing: Landing) -> Lack:
    """Only a rollback can take a branch's own work out of a clean merge."""
    branch = landing.branch
    if landing.repository.last_rollback <= branch.start_move or not branch.head:
        return Lack()
    return landing.comparison().lack(branch.head_move)


def _continued_lacks(landing: Landing, ground: Ground, sources: list[Branch]) -> Iterator[Lack]:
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
            # What a provider dropped when it came back is no longer its dependent's to bring.
            if provider not in sources and not (out := _still_out(landing, provider)).has_successor:
                yield Lack(provider.pk, out.paths)


def _providers_gone_since(source: Branch) -> QuerySet[Branch]:
    """The providers that were rolled back after `source`, which no precondition or name covers."""
    pins = source.pins.exclude(kind__in=[PinKind.PRECONDITION, PinKind.INFERRED])
    gone = Branch.objects.filter(pk__in=pins.values("provider"))
    return gone.filter(rollback_move__gt=source.rollback_move)


def _still_out(landing: Landing, source: Branch) -> _StillOut:
    rollback = source.rollback_move
    touches = landing.repository.touches.filter(number=rollback, kind=SubjectKind.FILE)
    # A rewrite of history that dropped it may have changed other files too.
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
    """Rolled-back commits in a head count as its own too. One finding for them is enough."""
    own, *others = lacks
    named = {path for lack in others for path in lack.paths}
    if named.issuperset(own.paths):
        return [replace(lack, commits=own.commits) for lack in others if lack]
    return list(filter(None, lacks))
