"""How the repository's checks stand on a tree."""

from collections import defaultdict
from collections.abc import Collection

from orchestrata.models import CheckRun, Party, Repository
from orchestrata.rules.checks import CheckState, Result, overall


def runs_on(
    repository: Repository, trees: Collection[str], branches: Collection[int]
) -> defaultdict[str, list[CheckRun]]:
    """Less any that an author of these branches reported, even for another branch."""
    found = defaultdict(list)
    if digests := [check.digest for check in repository.required_checks]:
        authors = Party.objects.filter(branch__in=branches, side=Party.Side.AUTHOR)
        runs = repository.check_runs.filter(tree__in=trees, digest__in=digests, superseded=False)
        for run in runs.exclude(reporter__principal__in=authors.values("principal")).defer("log"):
            found[run.tree].append(run)
    return found


def results(repository: Repository, tree: str, branches: Collection[int]) -> list[Result]:
    return [run.result for run in runs_on(repository, [tree], branches)[tree]]


def state_of(repository: Repository, runs: Collection[CheckRun]) -> CheckState | None:
    return overall([CheckState(run.state) for run in runs], len(repository.checks))
