"""Reading a change for the facts that a reviewer must not miss."""

from collections.abc import Sequence

from django.utils.crypto import salted_hmac

from orchestrata.analysis import ci, pointers, scope, secrets, suites
from orchestrata.git import trees
from orchestrata.models import Repository
from orchestrata.rules.concern_lists import gathered
from orchestrata.rules.concerns import Concern


def of(repository: Repository, before: str, after: str, declared: Sequence[str]) -> list[Concern]:
    """Returns the concerns of the change from one commit or tree to another.

    `declared` has the task's path patterns. If there are none, nothing is out of scope.
    """
    git = repository.git
    changes = trees.changes(git, before, after)
    in_tests = suites.weakened(git, changes)
    weakened = {finding.place.path for finding in in_tests}
    findings = [
        *secrets.added(git, changes),
        *pointers.broken(git, before, after, changes),
        *in_tests,
        *ci.changed(git, changes),
        *scope.outside(git, changes, declared, repository.union_paths, weakened),
    ]
    return gathered(findings, _digest, secrets.masked)


def _digest(identities: str) -> str:
    """Hashes with the server's key, so that a stored digest cannot confirm a guessed secret."""
    return salted_hmac("orchestrata.concerns", identities, algorithm="sha256").hexdigest()[:32]
