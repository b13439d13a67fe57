"""What each reviewer has read. Only their own pages depend on it, and the gate never does."""

from django.db import models

from orchestrata.models.base import Row
from orchestrata.models.branches import Branch
from orchestrata.models.identities import Identity
from orchestrata.models.tasks import Task


class Visit(Row):
    """The newest revision of a branch that a reviewer has opened."""

    branch = models.ForeignKey(Branch, models.CASCADE, related_name="visits", db_index=False)
    reader = models.ForeignKey(Identity, models.CASCADE, related_name="+", db_index=False)
    revision = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["branch", "reader"], name="one_visit")]

    def __str__(self) -> str:
        return f"{self.reader} opened revision {self.revision} of #{self.branch_id}"


class ViewedFile(Row):
    """A reviewer's mark on one file's change. It holds for any revision with the same change."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="viewed_files", db_index=False)
    reader = models.ForeignKey(Identity, models.CASCADE, related_name="+", db_index=False)
    path = models.TextField()
    digest = models.CharField(max_length=64, help_text="Of its name and its changed lines.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["task", "reader", "digest"], name="viewed_once")
        ]

    def __str__(self) -> str:
        return f"{self.reader} viewed {self.path}"
