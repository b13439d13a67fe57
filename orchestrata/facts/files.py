"""The names of trunk's files, against which path patterns are tried."""

from functools import lru_cache
from pathlib import Path

from orchestrata.git import process
from orchestrata.models import Repository
from orchestrata.rules.path_matches import Files


def on_trunk(repository: Repository) -> Files:
    return _files(repository.git.path, repository.tip)


@lru_cache(maxsize=4)
def _files(repository: Path, commit: str) -> Files:
    listing = process.run(repository, "ls-tree", "-r", "-z", "--name-only", commit).stdout
    return Files(process.text(listing).split("\0")[:-1])
