"""Where the history's chains stand, and how much of it one identity's refusals fill."""

from django.db.models import Sum
from django.utils import timezone

from orchestrata.models import Event, Identity, RefusalCount, Repository
from orchestrata.rules import history


def head(repository_id: int | None) -> str:
    """Each repository has a chain, and the identities' events have one of their own."""
    links = Event.objects.filter(repository=repository_id).order_by("-pk")
    return links.values_list("link", flat=True).first() or ""


def anchor(repository: Repository) -> str:
    """Kept in a commit, this shows any later change to the events before it."""
    return f"{head(repository.pk)} {head(None)}"


def refusals_today(actor: Identity) -> int:
    today = RefusalCount.objects.filter(actor=actor, day=timezone.now().date())
    return today.aggregate(total=Sum("count"))["total"] or 0


def repeats(actor: Identity, summary: str) -> int:
    since = timezone.now() - history.REPEATS_WINDOW
    latest = Event.objects.filter(actor=actor).order_by("-pk").values_list("summary", "at")
    return sum(said == summary and at >= since for said, at in latest[: 3 * history.MAX_REPEATS])
