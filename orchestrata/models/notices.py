from django.db import models
from django.utils import timezone

from orchestrata.models.base import Row
from orchestrata.models.identities import Identity


class Notice(Row):
    """Something that the branch's assignee should read."""

    class Kind(models.TextChoices):
        STALE = "stale"
        CONFLICT = "conflict"
        WRITE_DROPPED = "write_dropped"
        CHANGES_REQUESTED = "changes_requested"
        COMMENT = "comment"
        CHECK_FAILED = "check_failed"
        TRUNK_FAILING = "trunk_failing"
        SETUP_WAITING = "setup_waiting"
        UPSTREAM_REFUSED = "upstream_refused"
        PROVIDER_GONE = "provider_gone"
        ROLLBACK_WAITING = "rollback_waiting"
        ROLLBACK_REFUSED = "rollback_refused"
        ROLLBACK_CALLED_OFF = "rollback_called_off"
        REWRITTEN = "rewritten"
        REASSIGNED = "reassigned"
        ENDED = "ended"

    branch = models.ForeignKey("Branch", models.CASCADE, related_name="notices")
    kind = models.CharField(max_length=24, choices=Kind)
    detail = models.TextField()
    paths = models.JSONField(default=list)
    line = models.PositiveIntegerField(null=True)
    quote = models.TextField(blank=True, help_text="That line as the reviewer saw it.")
    author = models.ForeignKey(Identity, models.PROTECT, null=True, related_name="+")
    revision = models.PositiveIntegerField(null=True)
    thread = models.ForeignKey("Thread", models.CASCADE, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.detail

    @property
    def is_about_rollback(self) -> bool:
        return self.kind.startswith("rollback_")
