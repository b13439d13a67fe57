"""Reading the history."""

from enum import StrEnum

from ninja import Query, Router
from pydantic import Field

from orchestrata.api import replies
from orchestrata.api.auth import ApiRequest, repository_for
from orchestrata.api.bodies import Text
from orchestrata.api.paging import Page, Paging
from orchestrata.models import EventKind
from orchestrata.models.base import MAX_ID
from orchestrata.queries import events
from orchestrata.rules.refusals import Code

router = Router(tags=["Events"])


Kind = StrEnum("Kind", {each: each for each in (events.REFUSALS, *EventKind)})  # type: ignore[misc]


class EventFilters(Paging):
    kind: Kind | None = None
    code: Code | None = None
    actor: Text | None = None
    task: int | None = Field(None, ge=1, le=MAX_ID)
    branch: int | None = Field(None, ge=1, le=MAX_ID)
    latest: bool = Field(False, description="The last page, rather than the first.")


@router.get("/{repo}/events", response=Page[replies.Event])
def list_events(
    request: ApiRequest, repo: str, filters: Query[EventFilters]
) -> Page[replies.Event]:
    """Everything that happened or was refused, oldest first."""
    wanted = events.Filters(**filters.model_dump(exclude={"limit", "after", "latest"}))
    found = events.matching(repository_for(request, repo), wanted)
    if filters.latest:
        found = found.filter(
            pk__in=list(found.order_by("-pk").values_list("pk", flat=True)[: filters.limit])
        )
    return filters.page(found, replies.Event.of)
