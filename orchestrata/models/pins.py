from django.db import models
from django.utils import timezone

from orchestrata.models.base import Row, SubjectRow, choices
from orchestrata.models.branches import Branch
from orchestrata.models.repositories import Repository
from orchestrata.rules.pins import PinKind
from orchestrata.rules.predicates import Predicate
from orchestrata.rules.provenance import Provenance
from orchestrata.rules.states import PinState


class Precondition(SubjectRow):
    """A predicate that a branch declared, with the gate's last answer on where it comes from."""

    repository = models.ForeignKey(
        Repository, models.CASCADE, related_name="preconditions", db_index=False
    )
    branch = models.ForeignKey(Branch, models.CASCADE, related_name="preconditions")
    encoded = models.TextField()
    provenance = models.CharField(
        max_length=16, choices=choices(Provenance), default=Provenance.NONE.value
    )
    providers = models.JSONField(default=list)
    found = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(fields=["repository", "digest"]),
            models.Index(fields=["repository", "provenance"]),
        ]

    def __str__(self) -> str:
        return f"#{self.branch_id} needs {self.predicate}"

    @property
    def predicate(self) -> Predicate:
        return Predicate(self.encoded)


class PinQuerySet(models.QuerySet["Pin"]):
    def held(self) -> "PinQuerySet":
        return self.filter(state=PinState.HELD)


class Pin(Row):
    """A hard edge from a provider branch to a branch that depends on it.

    With `once`, the pin's predicate does not bind changes made after the dependent has landed.
    """

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="pins", db_index=False)
    provider = models.ForeignKey(
        Branch,
        models.CASCADE,
        null=True,
        related_name="pins_provided",
        help_text="Null where the precondition holds without any other branch.",
    )
    dependent = models.ForeignKey(Branch, models.CASCADE, related_name="pins")
    kind = models.CharField(max_length=16, choices=choices(PinKind))
    reason = models.TextField()
    state = models.CharField(max_length=16, choices=choices(PinState), default=PinState.HELD.value)
    encoded = models.TextField(blank=True, help_text="The predicate to re-validate, if any.")
    digest = models.CharField(max_length=32, blank=True, help_text="Of the predicate's subject.")
    once = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    objects = PinQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["repository", "digest", "state"])]
        constraints = [
            models.CheckConstraint(
                condition=~models.Q(provider=models.F("dependent")), name="no_pin_on_itself"
            )
        ]

    def __str__(self) -> str:
        return f"pin {self.pk}"

    @property
    def predicate(self) -> Predicate | None:
        return Predicate(self.encoded) if self.encoded else None
