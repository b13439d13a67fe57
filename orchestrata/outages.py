"""Telling a full disk, and a database that is down, from faults of the server's own."""

import logging
import re
from dataclasses import dataclass
from tempfile import TemporaryFile

from django.conf import settings
from django.db import OperationalError
from pygit2 import GitError as ObjectError

from orchestrata.git.process import GitError

logger = logging.getLogger(__name__)

# How the database, the file system, the git command and pygit2 fail.
STORAGE_ERRORS = (OperationalError, OSError, GitError, ObjectError)

# The words for a full disk: first SQLite's, then the system's, which Python, git and PostgreSQL
# pass on.
_OUT_OF_SPACE = re.compile("disk is full|No space left on device|quota exceeded")
_TRIAL_BYTES = 1024**2
_REMEMBERED_SECONDS = 60


@dataclass(frozen=True)
class Outage:
    status: int
    code: str
    detail: str
    remedy: str


DISK_FULL = Outage(
    507, "disk_full", "The server's disk is full.", "Try again once an operator has freed space"
)
DATABASE_DOWN = Outage(503, "unavailable", "The database is down.", "Try again shortly")


def behind(error: Exception) -> Outage | None:
    """Returns and logs the outage that caused the error, or returns None if no outage did."""
    if not isinstance(error, STORAGE_ERRORS):
        return None
    in_database = isinstance(error, OperationalError)
    # The disk is tried first, because git often says only that it could not write.
    if not _home_has_room():
        outage = DISK_FULL
    elif _OUT_OF_SPACE.search(str(error)):
        outage = DISK_FULL
        if in_database:
            # The database is on another disk, which only its failures show.
            settings.HOME.touch("database-full")
    elif in_database:
        outage = DATABASE_DOWN
    else:
        return None
    logger.error("%s (%s)", outage.detail, error)
    return outage


def disk_has_room() -> bool:
    """Whether the home can be written to, and the database has not lately reported a full disk."""
    return settings.HOME.seconds_since("database-full") > _REMEMBERED_SECONDS and _home_has_room()


def _home_has_room() -> bool:
    """Whether a trial write to the home gets by without running out of space.

    Unlike a reading of the free space, a write also detects quotas and a lack of inodes.
    """
    try:
        with TemporaryFile(dir=settings.HOME.path) as trial:
            trial.write(bytes(_TRIAL_BYTES))
    except OSError as error:
        return not _OUT_OF_SPACE.search(str(error))
    return True
