"""Rollbacks that have been ordered and have yet to move trunk."""

from django.db import models

from orchestrata.models.base import Row
from orchestrata.models.identities import Identity
from orchestrata.models.repositories import Repository


class WaitingRollback(Row):
    """A rollback that the gate has allowed, and that waits for checks on the tree it leaves.

    `targets` has the ids of the branches that were asked for, and `leaving` those of all that go.
    """

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="waiting_rollbacks")
    targets = models.JSONField()
    leaving = models.JSONField()
    actor = models.ForeignKey(Identity, models.PROTECT, related_name="+")
    reason = models.TextField()
    accept = models.JSONField(default=list)
    tree = models.CharField(max_length=40)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"rollback of {self.targets}"
