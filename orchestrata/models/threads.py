from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from orchestrata.models.base import Row, choices
from orchestrata.models.branches import Branch
from orchestrata.models.identities import Identity
from orchestrata.models.repositories import Repository
from orchestrata.models.reviews import Revision
from orchestrata.models.tasks import Task
from orchestrata.rules.comments import Side
from orchestrata.rules.threads import ThreadState


class Thread(Row):
    """A conversation about a task's work. It outlives the branch on which it began.

    `path`, `side` and `line` say where it began in `revision`, and never change.
    """

    repository = models.ForeignKey(
        Repository, models.CASCADE, related_name="threads", db_index=False
    )
    task = models.ForeignKey(Task, models.CASCADE, related_name="threads")
    branch = models.ForeignKey(Branch, models.CASCADE, related_name="+")
    revision = models.ForeignKey(Revision, models.CASCADE, null=True, related_name="+")
    path = models.TextField(blank=True, help_text="Blank if it is about the whole change.")
    side = models.CharField(max_length=3, choices=choices(Side), default=Side.NEW.value)
    line = models.PositiveIntegerField(null=True)
    quote = models.TextField(blank=True, help_text="That line as it then read.")
    resolved_by = models.ForeignKey(Identity, models.PROTECT, null=True, related_name="+")
    awaits_human = models.BooleanField(default=False)
    has_question = models.BooleanField(default=False, help_text="No human has answered it yet.")

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(fields=["repository"], condition=Q(awaits_human=True), name="questions")
        ]

    def __str__(self) -> str:
        return f"thread {self.pk}"

    def get_absolute_url(self) -> str:
        page = reverse("branch", args=[self.repository.name, self.newest_branch_id])
        return f"{page}#thread-{self.pk}"

    @property
    def state(self) -> ThreadState:
        return ThreadState.RESOLVED if self.resolved_by_id else ThreadState.OPEN

    @property
    def last_comment(self) -> "Comment":
        return list(self.comments.all())[-1]

    @property
    def newest_branch_id(self) -> int:
        """The branch that has the thread's work now. A group's member keeps its own threads."""
        return (
            self.branch_id if self.branch.group_id else self.task.latest_branch_id or self.branch_id
        )


class Comment(Row):
    thread = models.ForeignKey(Thread, models.CASCADE, related_name="comments")
    author = models.ForeignKey(Identity, models.PROTECT, related_name="+")
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.text
