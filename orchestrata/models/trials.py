"""An operator's try of a check on trunk, which counts for nothing and is soon forgotten."""

from django.db import models
from django.utils import timezone

from orchestrata.models.base import Row, choices
from orchestrata.models.identities import Identity
from orchestrata.models.repositories import Repository
from orchestrata.rules.check_definitions import Check
from orchestrata.rules.checks import TrialState


class Trial(Row):
    repository = models.ForeignKey(Repository, models.CASCADE, related_name="trials")
    definition = models.JSONField()
    commit = models.CharField(max_length=40)
    asked_by = models.ForeignKey(Identity, models.PROTECT, related_name="+")
    state = models.CharField(
        max_length=9, choices=choices(TrialState), default=TrialState.PENDING.value
    )
    cause = models.TextField(blank=True, help_text="Why it failed.")
    log = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"trial of {self.spec.name}"

    @property
    def spec(self) -> Check:
        return Check(**self.definition)
