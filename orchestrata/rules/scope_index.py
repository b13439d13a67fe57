"""A coarse index of what tasks declared, so that only likely ones meet the exact rules."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable

from orchestrata.rules import paths
from orchestrata.rules.subjects import Subject


def of(patterns: Iterable[str], keys: Iterable[str]) -> str:
    """One line for each. A glob stands for the folder that it is confined to."""
    return "\n".join(
        [*(f"/{paths.confined_to(each)}" for each in patterns), *(f"={key}" for key in keys)]
    )


def of_subjects(subjects: Iterable[Subject]) -> list[str]:
    return [
        f"/{paths.composed(each.name)}" if each.is_file else f"={each.name}" for each in subjects
    ]


class Index:
    def __init__(self, reaches: Iterable[tuple[int, str]]) -> None:
        self._tasks = defaultdict(list)
        for task, reach in reaches:
            for line in reach.split("\n"):
                self._tasks[line].append(task)
        self._lines = sorted(self._tasks)

    def meeting(self, lines: Iterable[str]) -> set[int]:
        """The tasks that declared one of these, or a folder above it, or something inside it."""
        met = set()
        for line in lines:
            met.add(line)
            if line.startswith("/"):
                met.update(paths.lineage(line), "/")
                inside = line.rstrip("/")
                # "0" is the character after "/".
                met.update(
                    self._lines[
                        bisect_left(self._lines, f"{inside}/") : bisect_left(
                            self._lines, f"{inside}0"
                        )
                    ]
                )
        return {task for line in met - {""} for task in self._tasks.get(line, ())}
