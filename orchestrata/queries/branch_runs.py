"""The runs of checks on a branch's page, each with what it says of that branch."""

from collections import Counter
from dataclasses import dataclass, replace

from django.db.models import Q, QuerySet

from orchestrata.models import Branch, CheckRun, Move
from orchestrata.models.prepared import prepared_exists
from orchestrata.rules.checks import CheckState
from orchestrata.rules.wording import counted

RUNS_SHOWN = 40


@dataclass(frozen=True)
class ShownRun:
    run: CheckRun
    where: str
    remark: str
    # Whether its result is about this branch alone, and not about a batch.
    is_its_own: bool
    has_log: bool


def load(branch: Branch) -> list[ShownRun]:
    """Returns the runs on the branch's revision, and later runs on batches that included it."""
    if not ((revision := branch.revision) and _any_in(branch.repository_id)):
        return []
    later = branch.check_runs.filter(created_at__gte=revision.created_at).values("pk")
    runs = branch.repository.check_runs.filter(Q(tree=revision.tree) | Q(pk__in=later))
    runs = runs.exclude(state=CheckState.PENDING, superseded=True)
    found = list(runs.order_by("-pk")[:RUNS_SHOWN])
    links = CheckRun.branches.through.objects.filter(checkrun__in=found)
    sizes = Counter(links.values_list("checkrun", flat=True))
    blamed_on = {run.tree for run in found if run.culprit_id == branch.pk}
    # A failure's log stays in sight until a later run on that tree has a result of its own.
    latest = {(run.tree, run.digest): run for run in reversed(found) if run.finished_at}
    landing = branch.moves.filter(kind=Move.Kind.PROMOTION).first() if branch.commit else None
    shown = [
        _shown(
            run,
            is_revisions=run.tree == revision.tree,
            others=0 if run.tree in blamed_on else max(0, sizes[run.pk] - 1),
            is_latest=run in latest.values(),
        )
        for run in found
    ]
    return [_for_a_rollback(each, landing) for each in shown] if landing else shown


@prepared_exists
def _any_in(repository: int) -> QuerySet[CheckRun]:
    return CheckRun.objects.filter(repository=repository)


def _for_a_rollback(shown: ShownRun, landing: Move) -> ShownRun:
    """Says that a run is a rollback's if it came after the landing, on a tree not seen before."""
    run = shown.run
    earlier = CheckRun.objects.filter(
        repository=run.repository_id, tree=run.tree, created_at__lte=landing.created_at
    )
    if run.created_at <= landing.created_at or run.is_for_trunk or earlier.exists():
        return shown
    return replace(shown, where="without it, for a rollback", remark="")


def _shown(run: CheckRun, *, is_revisions: bool, others: int, is_latest: bool) -> ShownRun:
    is_its_own = is_revisions or not others
    where = "on this revision" if is_revisions else "merged with a later trunk"
    remark = "It no longer counts" if run.superseded else ""
    if not is_its_own:
        where = f"in a batch with {counted(others, 'other')}"
        remark = "That does not say which of them is at fault" if run.cause else ""
    if run.awaits_human and not run.finished_at:
        remark = "It waits for a human to allow its set-up"
    if run.is_unheard and not run.superseded:
        is_sent = run.is_for_landing or run.repository.forge_checks_before_approval
        remark = (
            "The forge's CI has not reported yet"
            if is_sent
            else "The forge's CI runs it once this is approved"
        )
    has_log = bool(is_its_own and is_latest and run.cause and run.log)
    return ShownRun(run, where, remark, is_its_own, has_log)
