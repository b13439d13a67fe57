import json
from typing import Any

from django.db import models
from django.urls import reverse
from django.utils.functional import cached_property

from orchestrata.models.base import Row, choices
from orchestrata.models.branches import Branch
from orchestrata.models.events import EventKind
from orchestrata.models.repositories import Repository
from orchestrata.models.tasks import Task
from orchestrata.rules.groups import Fate, GroupState, Policy, fate
from orchestrata.rules.states import BranchState


class Group(Row):
    """Parallel branches on one task. They share the task's flags, so that no flag is lost."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="groups")
    task = models.OneToOneField(Task, models.CASCADE, related_name="group")
    policy = models.CharField(max_length=24, choices=choices(Policy))
    quorum = models.PositiveIntegerField()
    reducers = models.JSONField(default=dict)
    declared = models.JSONField(default=dict, help_text="Each member's paths and keys.")
    encoded_context = models.TextField()
    deadline = models.DateTimeField(null=True)

    settled_at = models.DateTimeField(null=True)
    failure = models.TextField(blank=True)
    code = models.CharField(max_length=32, blank=True)
    encoded_values = models.JSONField(default=dict)
    merge = models.OneToOneField(Branch, models.PROTECT, null=True, related_name="reconciles")

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["repository", "settled_at"])]

    def __str__(self) -> str:
        return f"group {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("group", args=[self.repository.name, self.pk])

    @property
    def state(self) -> GroupState:
        if not self.settled_at:
            return GroupState.RUNNING
        if self.merge and self.merge.state in (BranchState.PROMOTED, BranchState.ROLLED_BACK):
            return GroupState(self.merge.state)
        return GroupState.FAILED if self.failure else GroupState.RECONCILED

    @cached_property
    def fate(self) -> Fate:
        # The task's state cannot tell, since a group that fails cancels its task too.
        was_cancelled = self.task.events.filter(kind=EventKind.TASK_CANCELLED).exists()
        merge = BranchState(self.merge.state) if self.merge else None
        return fate(self.state, merge, was_cancelled=was_cancelled)

    @property
    def context(self) -> Any:
        return json.loads(self.encoded_context)

    @property
    def values(self) -> dict[str, Any]:
        return {key: json.loads(value) for key, value in self.encoded_values.items() if value}
