"""Reads the heads of the hash chains, rare events, identities' renames, and counts of refusals."""

from django.db.models import QuerySet, Sum
from django.utils import timezone

from orchestrata.models import Event, EventKind, Identity, RefusalCount, Repository
from orchestrata.models.prepared import prepared
from orchestrata.rules import events
from orchestrata.rules.renames import NameHistory, Rename


def head(repository_id: int | None) -> str:
    """Returns the newest link of a repository's chain, or with None of the identities' chain.

    An empty chain gives an empty string.
    """
    return next(iter(_head(repository_id) if repository_id else _server_head()), "")


@prepared
def _head(repository: int) -> QuerySet[Event, str]:
    return (
        Event.objects.filter(repository=repository)
        .order_by("-pk")
        .values_list("link", flat=True)[:1]
    )


@prepared
def _server_head() -> QuerySet[Event, str]:
    return Event.objects.filter(repository=None).order_by("-pk").values_list("link", flat=True)[:1]


def anchor(repository: Repository) -> str:
    """Returns the heads of the repository's and the identities' chains, for a commit message.

    Kept in a commit, the heads reveal any later change to the events before them.
    """
    return f"{head(repository.pk)} {head(None)}"


def name_history() -> NameHistory:
    """Returns each identity's current name, with every recorded rename.

    Call it with the identities' lock held, so that no rename falls between the two queries.
    """
    changes = Event.objects.filter(kind=EventKind.IDENTITY_CHANGED, data__has_key="former_name")
    renames = [Rename.from_json(data) for data in changes.values_list("data", flat=True)]
    return NameHistory(dict(Identity.objects.values_list("pk", "name")), renames)


def refusals_today(actor: Identity) -> int:
    today = RefusalCount.objects.filter(actor=actor, day=timezone.now().date())
    return today.aggregate(total=Sum("count"))["total"] or 0


def repeats(actor: Identity, summary: str) -> int:
    since = timezone.now() - events.REPEATS_WINDOW
    latest = Event.objects.filter(actor=actor).order_by("-pk").values_list("summary", "at")
    return sum(said == summary and at >= since for said, at in latest[: 3 * events.MAX_REPEATS])


def of_kinds(repository: Repository, *kinds: EventKind) -> QuerySet[Event]:
    """Returns the repository's events of some rare kinds.

    The subquery makes the database find them by kind. It would otherwise read the whole history.
    """
    return repository.events.filter(pk__in=Event.objects.filter(kind__in=kinds).values("pk"))
