"""How many files on trunk the patterns of a task or a setting match."""

from collections.abc import Sequence

from orchestrata.facts import files
from orchestrata.models import Repository
from orchestrata.rules import paths
from orchestrata.rules.path_matches import TASK_PATHS_COUNTED, Match


def of_task(repository: Repository, patterns: Sequence[str]) -> list[Match]:
    return [files.on_trunk(repository).match(each) for each in patterns[:TASK_PATHS_COUNTED]]


def of_setting(repository: Repository, key: str) -> list[Match]:
    """Matches each pattern of a path setting against trunk's files.

    A default pattern gets no "did you mean" suggestion, because nobody typed it.
    """
    trunk, default = files.on_trunk(repository), getattr(Repository(), key)
    patterns = (
        each
        for stored in getattr(repository, key)
        for each in paths.as_saved_today(stored, trunk.has)
    )
    return [
        Match(match.pattern, match.files) if match.pattern in default else match
        for match in map(trunk.match, patterns)
    ]
