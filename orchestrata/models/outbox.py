from django.db import models

from orchestrata.models.base import Row
from orchestrata.models.repositories import Repository


class Cursor(Row):
    """How far one target of one consumer has got through a repository's events.

    One number is enough, because a repository's events are committed under its lock and so become
    visible in the order of their ids.
    """

    repository = models.ForeignKey(
        Repository, models.CASCADE, related_name="cursors", db_index=False
    )
    consumer = models.CharField(max_length=32)
    target = models.CharField(max_length=32, help_text="A digest of the target's address.")
    position = models.PositiveBigIntegerField(help_text="Only events with a higher id are sent.")
    delivered_at = models.DateTimeField(null=True)

    failures = models.PositiveIntegerField(default=0, help_text="Failed attempts in a row.")
    failing_since = models.DateTimeField(null=True)
    retry_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True, help_text="The last failure, in words with no secret.")

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["repository", "consumer", "target"], name="one_cursor")
        ]

    def __str__(self) -> str:
        return f"cursor {self.pk} of {self.consumer}"
