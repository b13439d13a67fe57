from django.db import models

from orchestrata.models.base import Row
from orchestrata.models.branches import Branch
from orchestrata.models.repositories import Repository
from orchestrata.rules import traces


class Trace(Row):
    """The hash of one line that a branch has had and that is not on trunk. See `rules/traces.py`.

    The row is deleted when the line lands. If two branches have rows for one line, the branch with
    the older row counts as having written it.
    """

    repository = models.ForeignKey(
        Repository, models.CASCADE, related_name="traces", db_index=False
    )
    branch = models.ForeignKey(Branch, models.CASCADE, related_name="traces", db_index=False)
    digest = models.BigIntegerField()
    path = models.TextField()
    hunk = models.BigIntegerField()
    size = models.PositiveSmallIntegerField()
    is_vetoed = models.BooleanField(help_text="A human said no while the branch had this line.")

    class Meta:
        indexes = [models.Index(fields=["repository", "digest"])]
        constraints = [
            models.UniqueConstraint(
                fields=["branch", "digest", "hunk", "is_vetoed"], name="traced_once"
            )
        ]

    def __str__(self) -> str:
        return f"a line of #{self.branch_id} in {self.path}"

    @property
    def trace(self) -> traces.LineHash:
        return traces.LineHash(self.digest, self.path, self.hunk, self.size)
