from typing import TYPE_CHECKING, Any

from django.apps import apps
from django.db import models
from django.db.models import Prefetch, Q, QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.functional import cached_property

from orchestrata.models.base import Row, choices
from orchestrata.models.identities import Identity
from orchestrata.models.notices import Notice
from orchestrata.models.prepared import prepared
from orchestrata.models.repositories import BRANCH_REFS, Repository
from orchestrata.models.tasks import Task
from orchestrata.rules import endorsements
from orchestrata.rules.assignments import Assignment
from orchestrata.rules.refusals import Refusal
from orchestrata.rules.routing import Route
from orchestrata.rules.states import (
    IN_REVIEW,
    LIVE,
    BranchState,
    IllegalTransition,
    require_legal_transition,
)

if TYPE_CHECKING:
    from orchestrata.models.checks import CheckRun
    from orchestrata.models.pins import Pin, Precondition
    from orchestrata.models.reviews import Revision

# The values that clear the gate's stored verdict, and its marks, when a branch is out of review.
_NO_VERDICT = {
    "blockers": [],
    "is_blocked": False,
    "is_incomplete": False,
    "route": "",
    "route_reason": "",
    "due": False,
    "is_stale": False,
}


class Branch(Row):
    """One attempt at a task: a git ref, state writes, preconditions and flags.

    Each field that ends in `_move` holds the number of a move of trunk.
    """

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="branches")
    task = models.ForeignKey(Task, models.CASCADE, related_name="branches")
    assignee = models.ForeignKey(Identity, models.PROTECT, related_name="+")
    authors = models.ManyToManyField(Identity, related_name="authored")
    state = models.CharField(max_length=16, choices=choices(BranchState))
    summary = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    proposed_at = models.DateTimeField(null=True)

    base = models.CharField(max_length=40, help_text="The trunk commit that it was last put on.")
    head = models.CharField(max_length=40, blank=True)
    commit = models.CharField(max_length=40, blank=True, help_text="Its commit on trunk.")
    revision = models.ForeignKey("Revision", models.PROTECT, null=True, related_name="+")

    dispatch_move = models.PositiveIntegerField()
    redispatch_move = models.PositiveIntegerField(help_text="Its latest dispatch or re-dispatch.")
    head_move = models.PositiveIntegerField(help_text="The last move in the history of its head.")
    start_move = models.PositiveIntegerField(
        default=0, help_text="The oldest trunk that it was dispatched on or has had commits on."
    )
    noticed_move = models.PositiveIntegerField(default=0)
    landed_move = models.PositiveIntegerField(default=0)
    rollback_move = models.PositiveIntegerField(default=0)
    vetoed_by = models.ForeignKey(
        Identity,
        models.PROTECT,
        null=True,
        related_name="+",
        help_text="The human who last sent it back, abandoned it or rolled it back.",
    )

    edits = models.PositiveIntegerField(default=0, help_text="Counts changes of head and writes.")
    analysed_head = models.CharField(max_length=40, blank=True)
    built_on = models.JSONField(default=dict, help_text="Each pinned provider's `edits` back then.")

    lease_expires_at = models.DateTimeField()
    lapsed = models.BooleanField(default=False)
    held_since = models.DateTimeField(null=True, help_text="When it last went to its assignee.")
    heard_at = models.DateTimeField(null=True, help_text="Its assignee's last call on it.")
    note = models.TextField(blank=True, help_text="What its assignee last said it was doing.")
    noted_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True, help_text="Why it ended without landing.")

    group = models.ForeignKey("Group", models.CASCADE, null=True, related_name="members")
    member_name = models.TextField(blank=True)
    unclaimed = models.BooleanField(default=False, help_text="It has work, and no holder.")

    # Pull requests on the forge, each as its `number` and `url`, kept here for lists.
    adopted_from = models.JSONField(null=True, help_text="The one that it follows.")
    lands_through = models.JSONField(null=True, help_text="The gate's, with what it `waits_for`.")

    # The gate's last answer, kept so that lists need not ask it again for each row.
    blockers = models.JSONField(default=list)
    is_blocked = models.BooleanField(default=False, help_text="By something nobody can accept.")
    is_incomplete = models.BooleanField(default=False, help_text="Any move may change that.")
    why_only_a_human = models.TextField(blank=True)
    route = models.CharField(max_length=8, choices=choices(Route), blank=True)
    route_reason = models.TextField(blank=True)
    due = models.BooleanField(default=False, help_text="The background job must look at it again.")
    is_stale = models.BooleanField(default=False, help_text="Its re-base waits until it is needed.")

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "branches"
        indexes = [
            models.Index(fields=["repository", "state", "lease_expires_at"]),
            models.Index(fields=["repository", "is_blocked", "state"]),
            models.Index(fields=["state", "route"]),
            models.Index(fields=["repository"], condition=Q(due=True), name="due_branches"),
            models.Index(
                fields=["repository"], condition=Q(is_incomplete=True), name="incomplete_branches"
            ),
        ]

    def __str__(self) -> str:
        return f"#{self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("branch", args=[self.repository.name, self.pk])

    def become(self, state: BranchState, **values: Any) -> None:
        """Changes the state, with any other fields, if the rules allow that transition.

        Nothing else changes a branch's state.
        """
        require_legal_transition(self.pk, BranchState(self.state), state)
        super().update(state=state, **({} if state in IN_REVIEW else _NO_VERDICT) | values)

    def update(self, **values: Any) -> None:
        if "state" in values:
            raise IllegalTransition("Call `become` to change a branch's state.")
        super().update(**values)

    @property
    def ref(self) -> str:
        return f"{BRANCH_REFS}{self.pk}"

    @property
    def is_live(self) -> bool:
        return self.state in LIVE

    @property
    def in_review(self) -> bool:
        return self.state in IN_REVIEW

    @property
    def assignment(self) -> Assignment:
        state = BranchState(self.state)
        return Assignment(
            self.pk,
            self.task_id,
            state,
            self.assignee.name,
            self.lapsed,
            self.group_id,
            self.unclaimed,
        )

    # To fill these cached lists for many branches at once, prefetch them with `fetched`.

    @cached_property
    def author_list(self) -> list[Identity]:
        return _authors(self.pk)

    @cached_property
    def notice_list(self) -> list[Notice]:
        return _notices(self.pk)

    @cached_property
    def precondition_list(self) -> list["Precondition"]:
        return _preconditions(self.pk)

    @cached_property
    def pins_as_dependent(self) -> list["Pin"]:
        return _pins_as_dependent(self.pk)

    @cached_property
    def pins_as_provider(self) -> list["Pin"]:
        return _pins_as_provider(self.pk)

    @cached_property
    def run_list(self) -> list["CheckRun"]:
        return _runs(self.pk) if self.repository.checks else []

    @property
    def last_gate_notice(self) -> Notice | None:
        """The newest notice that is not a comment in a thread."""
        return next((each for each in reversed(self.notice_list) if not each.thread_id), None)

    @property
    def own_runs(self) -> list["CheckRun"]:
        """The current runs of checks on the newest revision's own tree."""
        tree = self.revision.tree if self.revision else None
        return [run for run in self.run_list if run.tree == tree]

    @property
    def current_revision(self) -> "Revision":
        """The latest revision, never None. Use it only on a branch that has been proposed."""
        assert self.revision
        return self.revision

    @property
    def endorsers(self) -> list[Identity]:
        """Those whose approvals of the newest revision count, apart from its promoter."""
        if not self.revision or not (self.in_review or self.commit):
            return []
        return [each.reviewer for each in self.revision.endorsement_list if each.stands]

    @property
    def approvals_missing(self) -> int:
        if self.state != BranchState.PROPOSED or self.group_id:
            return 0
        endorsers = (each.actor for each in self.endorsers)
        return max(1, endorsements.missing(self.repository.required_approvals, endorsers))

    @property
    def holds_lease(self) -> bool:
        return self.state == BranchState.WORKING and not (self.unclaimed or self.adopted_from)

    @property
    def flag_texts(self) -> list[str]:
        """The texts of all the task's flags or, for a group's member, only those raised on it."""
        if not self.group_id:
            return self.task.flag_texts
        return [flag.text for flag in self.task.flag_list if flag.raised_on_id == self.pk]

    @property
    def all_pins(self) -> list["Pin"]:
        return sorted([*self.pins_as_dependent, *self.pins_as_provider], key=lambda pin: pin.pk)

    @property
    def known_blockers(self) -> list[Refusal]:
        return [Refusal.from_json(blocker) for blocker in self.blockers]


_RELATIONS = {
    "author_list": "authors",
    "endorsement_list": "endorsements",
    "flag_list": "flags",
    "notice_list": "notices",
    "precondition_list": "preconditions",
    "pins_as_dependent": "pins",
    "pins_as_provider": "pins_provided",
    "run_list": "check_runs",
}


def fetched(*lists: str) -> list[Any]:
    """Returns the arguments for `prefetch_related` that fill lists such as `task__flag_list`."""
    paths = (each.rpartition("__") for each in lists)
    special = {
        "endorsement_list": _rows("Endorsement").select_related("reviewer"),
        "notice_list": Notice.objects.select_related("author"),
        "run_list": _current_runs(),
    }
    return [
        Prefetch(way + step + _RELATIONS[name], special.get(name), name)
        for way, step, name in paths
    ]


@prepared
def _authors(branch: int) -> QuerySet[Identity]:
    return Identity.objects.filter(authored=branch)


@prepared
def _notices(branch: int) -> QuerySet[Notice]:
    return Notice.objects.filter(branch=branch).select_related("author")


@prepared
def _preconditions(branch: int) -> QuerySet["Precondition"]:
    return _rows("Precondition").filter(branch=branch)


@prepared
def _pins_as_dependent(branch: int) -> QuerySet["Pin"]:
    return _rows("Pin").filter(dependent=branch)


@prepared
def _pins_as_provider(branch: int) -> QuerySet["Pin"]:
    return _rows("Pin").filter(provider=branch)


@prepared
def _runs(branch: int) -> QuerySet["CheckRun"]:
    return _current_runs().filter(branches=branch)


def _current_runs() -> QuerySet[Any]:
    return _rows("CheckRun").filter(superseded=False).defer("log")


def _rows(model: str) -> QuerySet[Any]:
    rows: QuerySet[Any] = apps.get_model("orchestrata", model).objects.all()
    return rows
