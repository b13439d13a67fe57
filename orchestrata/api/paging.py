"""Lists, cut by id so that rows added meanwhile never shift a page."""

from collections.abc import Callable
from typing import Generic, TypeVar

from django.db.models import Model, QuerySet
from pydantic import BaseModel, Field

from orchestrata.models.base import MAX_ID

Item = TypeVar("Item")
Row = TypeVar("Row", bound=Model)


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: int | None


class Paging(BaseModel):
    limit: int = Field(100, ge=1, le=500)
    after: int = Field(0, ge=0, le=MAX_ID, description="The previous page's `next`.")

    def page(self, rows: QuerySet[Row], reply: Callable[[Row], Item]) -> Page[Item]:
        return self.cut(
            list(rows.filter(pk__gt=self.after).order_by("pk")[: self.limit + 1]), reply
        )

    def cut(self, found: list[Row], reply: Callable[[Row], Item]) -> Page[Item]:
        """Returns the first page of `found`, whose rows are already loaded and sorted by id."""
        shown = found[: self.limit]
        more = len(found) > self.limit
        return Page(items=[reply(row) for row in shown], next=shown[-1].pk if more else None)
