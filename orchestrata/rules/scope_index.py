"""A coarse index of the paths and keys that tasks declared, to shortlist tasks for exact rules."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable

from orchestrata.rules import paths
from orchestrata.rules.subjects import Subject


def of(patterns: Iterable[str], keys: Iterable[str]) -> str:
    """Returns a task's index text: a line `/path` for each pattern and `=key` for each key.

    A glob is indexed as the folder that it is confined to.
    """
    return "\n".join(
        [*(f"/{paths.confined_to(each)}" for each in patterns), *(f"={key}" for key in keys)]
    )


def of_subjects(subjects: Iterable[Subject]) -> list[str]:
    return [
        f"/{paths.composed(each.name)}" if each.is_file else f"={each.name}" for each in subjects
    ]


class Index:
    """Finds tasks by their index lines. It takes pairs of a task id and the text from `of`."""

    def __init__(self, scopes: Iterable[tuple[int, str]]) -> None:
        self._tasks = defaultdict(list)
        for task, scope in scopes:
            for line in scope.split("\n"):
                self._tasks[line].append(task)
        self._lines = sorted(self._tasks)

    def meeting(self, lines: Iterable[str]) -> set[int]:
        """Returns the tasks that declared one of the lines, a folder above one or a path in one."""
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
