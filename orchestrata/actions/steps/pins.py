"""Recording pins, and each way in which one ends or moves."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from orchestrata import facts
from orchestrata.actions.steps.events import record
from orchestrata.actions.steps.jobs import mark_due
from orchestrata.actions.steps.lock import needs_lock
from orchestrata.models import Branch, EventKind, Identity, Pin, Repository
from orchestrata.rules import pins as rules
from orchestrata.rules.pins import PinKind, PlannedPin
from orchestrata.rules.predicates import Predicate
from orchestrata.rules.provenance import Provenance
from orchestrata.rules.states import BranchState, PinState, WriteStatus
from orchestrata.rules.subjects import Subject


@needs_lock
def create(dependent: Branch, planned: PlannedPin, actor: Identity | None = None) -> Pin:
    pin = dependent.pins.create(repository=dependent.repository, **_fields(planned))
    on = f"#{planned.provider}" if planned.provider else "trunk"
    _record(EventKind.PIN_CREATED, pin, f"{dependent} was pinned to {on}: {planned.reason}.", actor)
    return pin


@needs_lock
def release(pin: Pin, actor: Identity | None, reason: str) -> None:
    pin.update(state=PinState.RELEASED)
    summary = (
        f"{actor or 'The gate'} released {pin} of #{pin.dependent_id} ({pin.reason}): {reason}"
    )
    _record(EventKind.PIN_RELEASED, pin, summary, actor, reason=reason)
    _reconsider_writers(pin.dependent, [pin.digest])


@needs_lock
def forget_uses(pin: Pin) -> None:
    """Deletes a promoted dependent's recorded uses of the names that the pin's provider changed.

    Call it when a human releases the pin, so that those uses no longer hold anything back.
    """
    if pin.provider and pin.dependent.state == BranchState.PROMOTED:
        pin.dependent.usages.filter(word__in=pin.provider.name_changes.values("word")).delete()


@needs_lock
def release_all(dependent: Branch, actor: Identity | None, reason: str) -> None:
    for pin in dependent.pins.filter(state=PinState.HELD):
        release(pin, actor, reason)


@needs_lock
def mark_broken(pin: Pin, cause: str) -> None:
    pin.update(state=PinState.BROKEN)
    _record(
        EventKind.PIN_BROKEN, pin, f"Pin {pin.pk} of #{pin.dependent_id} is broken: {cause}", None
    )


@needs_lock
def break_unmet(repository: Repository, subjects: Collection[Subject], when: str) -> None:
    """Breaks each pin on these subjects whose precondition trunk no longer meets."""
    trunk = facts.snapshots.trunk(repository)
    for pin in list(facts.pins.binding(repository, subjects)):
        if not trunk.holds(predicate := Predicate(pin.encoded)):
            mark_broken(pin, f"it needs {predicate}, and {when}, {trunk.describe(predicate)}.")


@needs_lock
def break_stranded(provider: Branch) -> None:
    """Breaks promoted branches' pins on the provider, unless their preconditions still hold.

    Call it when the provider has left trunk without a rollback through the gate.
    """
    trunk = facts.snapshots.trunk(provider.repository)
    for pin in provider.pins_provided.held().filter(dependent__state=BranchState.PROMOTED):
        if not (pin.predicate and trunk.holds(pin.predicate)):
            mark_broken(pin, f"{provider} is no longer on trunk.")


@needs_lock
def follow_carried(branch: Branch, carried: Sequence[Branch]) -> None:
    """Keeps the branch pinned to each promoted branch whose commits it still contains."""
    landed = {owner.pk for owner in carried if owner.state == BranchState.PROMOTED}
    branch.forget("pins_as_dependent")
    pins = branch.pins_as_dependent
    for provider in sorted(landed - {pin.provider_id for pin in pins}):
        create(branch, rules.carried(provider))
    for pin in pins:
        if (pin.kind, pin.state) == (
            PinKind.CARRIED,
            PinState.HELD,
        ) and pin.provider_id not in landed:
            release(pin, None, "It no longer contains those commits.")


@needs_lock
def record_on_landing(branch: Branch, planned_pins: Sequence[PlannedPin]) -> None:
    """Records the pins that a branch gets as it lands.

    A pin that the branch already holds on the same provider is updated in place where the rules
    allow, so a pin made in order to wait takes on the reason for the wait.
    """
    if not planned_pins:
        return
    standing = {pin.provider_id: pin for pin in branch.pins.filter(state=PinState.HELD)}
    for planned in planned_pins:
        pin = standing.pop(planned.provider, None)
        if pin and rules.takes_over(planned, PinKind(pin.kind)):
            pin.update(**_fields(planned))
        elif not pin or planned.kind != PinKind.INFERRED:
            create(branch, planned)
    _reconsider_writers(branch, [_digest(planned) for planned in planned_pins])


@needs_lock
def move_to_other_sources(provider: Branch) -> None:
    """Moves the pins on a rolled-back provider to whatever now supplies their preconditions.

    Inferred pins are released. Call it once the rollback is booked: by then, every precondition
    that is still pinned to the provider holds on trunk without it.
    """
    held = provider.pins_provided.filter(state=PinState.HELD)
    for pin in held.filter(kind=PinKind.INFERRED):
        release(pin, None, f"{provider} was rolled back, with these uses gone, met or accepted.")
    for pin in held.exclude(encoded=""):
        source = facts.provenance.provider_on_trunk(provider.repository, Predicate(pin.encoded))
        own = source == pin.dependent_id
        pin.update(provider_id=None if own else source)
        unsupplied = Provenance.OWN if own else Provenance.BASE
        pin.dependent.preconditions.filter(encoded=pin.encoded).update(
            provenance=Provenance.COMMITTED if pin.provider_id else unsupplied,
            providers=[pin.provider_id] if pin.provider_id else [],
        )
        to = f"#{pin.provider_id}" if pin.provider_id else "trunk"
        summary = (
            f"Pin {pin.pk} of #{pin.dependent_id} moved from {provider} to {to}: {pin.reason}."
        )
        _record(EventKind.PIN_MOVED, pin, summary, None, previous=provider.pk)


def _reconsider_writers(branch: Branch, digests: Iterable[str]) -> None:
    """Marks as due the branches with a pending write to a subject with one of these digests.

    Call it when the pins on those subjects change, as they decide whether such a write breaks a
    dependent.
    """
    repository = branch.repository
    writes = repository.writes.filter(
        digest__in=set(digests) - {""}, status=WriteStatus.SPECULATIVE
    )
    mark_due(repository, Branch.objects.filter(pk__in=writes.values("branch")))


def _fields(planned: PlannedPin) -> dict[str, object]:
    return {
        "kind": planned.kind,
        "provider_id": planned.provider,
        "reason": planned.reason,
        "encoded": planned.encoded,
        "digest": _digest(planned),
        "once": planned.once,
    }


def _digest(planned: PlannedPin) -> str:
    return Predicate(planned.encoded).subject.digest if planned.encoded else ""


def _record(kind: EventKind, pin: Pin, summary: str, actor: Identity | None, **data: Any) -> None:
    ends: dict[str, Any] = {
        "pin": pin.pk,
        "provider": pin.provider_id,
        "dependent": pin.dependent_id,
    }
    record(kind, pin.dependent, summary, actor=actor, **ends, **data)
