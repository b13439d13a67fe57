"""How each required check has fared lately."""

from dataclasses import dataclass
from statistics import median

from orchestrata import facts
from orchestrata.models import CheckRun, Repository

RUNS_COUNTED = 200


@dataclass(frozen=True)
class History:
    name: str
    on_trunk: CheckRun | None
    # Its latest finished runs, oldest first.
    runs: list[CheckRun]

    @property
    def failed(self) -> int:
        return sum(bool(run.cause) for run in self.runs)

    @property
    def flakes(self) -> list[CheckRun]:
        return [run for run in reversed(self.runs) if run.is_flaky]

    @property
    def median_seconds(self) -> int | None:
        """The time from being asked for to its result, which includes any wait for a slot."""
        took = [(r.finished_at - r.created_at).total_seconds() for r in self.runs if r.finished_at]
        return round(median(took)) if took else None


def load(repository: Repository) -> list[History]:
    on_trunk = {run.digest: run for run in facts.checks.on_trunk(repository)}
    finished = repository.check_runs.exclude(finished_at=None).defer("log").order_by("-finished_at")
    return [
        History(
            check.name,
            on_trunk.get(check.digest),
            list(finished.filter(digest=check.digest)[:RUNS_COUNTED])[::-1],
        )
        for check in repository.required_checks
    ]
