from django.db import models

from orchestrata.models.base import Row
from orchestrata.models.branches import Branch
from orchestrata.models.identities import Identity
from orchestrata.models.repositories import Repository


class BranchCommit(Row):
    """A commit that was pushed to a branch. A commit's oldest row names its first pusher."""

    repository = models.ForeignKey(
        Repository, models.CASCADE, related_name="pushed_commits", db_index=False
    )
    branch = models.ForeignKey(Branch, models.CASCADE, related_name="pushed_commits")
    commit = models.CharField(max_length=40)
    pusher = models.ForeignKey(Identity, models.PROTECT, related_name="+")
    contained = models.BooleanField(
        default=True, help_text="False once forced off, or once the branch lands only carrying it."
    )

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["branch", "commit"], name="pushed_once")]
        indexes = [models.Index(fields=["commit"])]

    def __str__(self) -> str:
        return self.commit
