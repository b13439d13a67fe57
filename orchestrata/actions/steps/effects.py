"""Noting what a request has done, inside the transaction that does it.

Every action records an event or commits an intent in its caller's name. Listening for those two
rows therefore covers every action, and none has to know about receipts.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field

from django.db import transaction
from django.db.models.signals import post_save
from django.dispatch import receiver

from orchestrata.models import Event, EventKind, Identity, Intent, Receipt


@dataclass(frozen=True)
class Effect:
    """What a request has written in its caller's name.

    `events` has the ids of its events. `moving` has the ids of the branches in its intent, if an
    intent was the last thing that it wrote.
    """

    events: list[int] = field(default_factory=list)
    moving: list[int] = field(default_factory=list)


@dataclass
class Watch:
    """Tracks what one request has written, and how much of that has been committed.

    `receipt` starts unsaved, and is set only if the request has an `Idempotency-Key`.
    """

    caller: Identity
    receipt: Receipt | None = None
    written: Effect = field(default_factory=Effect)
    committed: Effect | None = None


_current: ContextVar[Watch | None] = ContextVar("watch", default=None)


@contextmanager
def watching(watch: Watch | None) -> Iterator[None]:
    """Credits the events and intents that are saved inside the block to `watch`.

    With None they are credited to no request, as when finishing an earlier request's work.
    """
    earlier = _current.set(watch)
    try:
        yield
    finally:
        _current.reset(earlier)


@receiver(post_save, sender=Event)
@receiver(post_save, sender=Intent)
def _note(instance: Event | Intent, **_: object) -> None:
    watch = _current.get()
    if not watch or instance.actor_id != watch.caller.pk:
        return
    if isinstance(instance, Intent):
        effect = Effect(watch.written.events, instance.branch_ids)
    elif instance.kind == EventKind.BRANCH_FLAGGED:
        # A flag can commit ahead of its request's refusal, and raising it again adds nothing.
        return
    else:
        effect = Effect([*watch.written.events, instance.pk])
    watch.written = effect
    if watch.receipt:
        watch.receipt.effect = asdict(effect)
        watch.receipt.store()
    transaction.on_commit(lambda: setattr(watch, "committed", effect))
