import json
from typing import Any

from django.db import models

from orchestrata.models.base import SubjectRow, choices
from orchestrata.models.branches import Branch
from orchestrata.models.repositories import Repository
from orchestrata.rules.states import WriteStatus


class Write(SubjectRow):
    """One file or state key that one branch changed."""

    repository = models.ForeignKey(
        Repository, models.CASCADE, related_name="writes", db_index=False
    )
    branch = models.ForeignKey(Branch, models.CASCADE, related_name="writes")
    status = models.CharField(
        max_length=16, choices=choices(WriteStatus), default=WriteStatus.SPECULATIVE.value
    )
    encoded = models.TextField(blank=True, help_text="A key's value as JSON; blank deletes it.")
    move = models.PositiveIntegerField(null=True, help_text="The move that committed it.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["branch", "digest"], name="one_write")]
        indexes = [
            models.Index(fields=["repository", "digest", "status", "move"]),
            models.Index(fields=["repository", "kind", "status"]),
            models.Index(fields=["repository", "likeness", "status"]),
        ]

    def __str__(self) -> str:
        return f"#{self.branch_id} writes {self.name}"

    @property
    def value(self) -> Any:
        return json.loads(self.encoded or "null")
