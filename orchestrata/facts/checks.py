"""How the repository's checks stand on a tree."""

from collections.abc import Collection, Sequence

from django.db.models import QuerySet

from orchestrata.models import CheckRun, Party, Repository
from orchestrata.rules.checks import CheckState, Result, overall
from orchestrata.rules.errors import NotFound


def run(repository: Repository, run_id: int) -> CheckRun:
    if found := repository.check_runs.filter(pk=run_id).first():
        return found
    raise NotFound(f"{repository} has no check run {run_id}.")


def runs_on(repository: Repository, tree: str, branches: Collection[int]) -> list[CheckRun]:
    """Returns the current runs of the required checks on a tree.

    Leaves out any run that an author of `branches` reported, even if for another branch.
    """
    if not repository.checks:
        return []
    barred = _authors(branches).values("principal")
    return list(_runs(repository, [tree]).exclude(reporter__principal__in=barred))


def runs_in_turn(repository: Repository, batch: Sequence[tuple[int, str]]) -> list[list[CheckRun]]:
    """Returns what `runs_on` would for each (branch, tree) of a batch, in two queries.

    Each tree contains its branch and all earlier ones, so the authors of all of those are barred
    from reporting on it.
    """
    runs = _runs(repository, [tree for _, tree in batch]).select_related("reporter")
    authors = _authors([branch for branch, _ in batch]).values_list("branch", "principal")
    barred: set[str] = set()
    found = []
    for branch, tree in batch:
        barred.update(principal for its, principal in authors if its == branch)
        on_tree = (run for run in runs if run.tree == tree)
        found.append([r for r in on_tree if not r.reporter or r.reporter.principal not in barred])
    return found


def results(repository: Repository, tree: str, branches: Collection[int]) -> list[Result]:
    return [run.result for run in runs_on(repository, tree, branches)]


def state_of(repository: Repository, runs: Collection[CheckRun]) -> CheckState | None:
    """Returns the overall state of one tree's runs, given how many checks are required."""
    return overall([CheckState(run.state) for run in runs], len(repository.checks))


def _runs(repository: Repository, trees: Collection[str]) -> QuerySet[CheckRun]:
    digests = [check.digest for check in repository.required_checks]
    current = repository.check_runs.filter(tree__in=trees, digest__in=digests, superseded=False)
    return current.defer("log")


def _authors(branches: Collection[int]) -> QuerySet[Party]:
    return Party.objects.filter(branch__in=branches, side=Party.Side.AUTHOR)
