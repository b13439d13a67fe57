"""The branches that wait for the caller's decision."""

from ninja import Query, Router

from orchestrata.api import replies
from orchestrata.api.auth import ApiRequest
from orchestrata.api.interests import InInbox
from orchestrata.api.paging import Page, Paging
from orchestrata.api.waiting import Answer, Waiting, until_news
from orchestrata.models import Repository
from orchestrata.queries import inbox

router = Router(tags=["Review"])


class InboxQuery(Waiting, Paging):
    pass


@router.get("/{repo}/inbox", response=Page[replies.Branch])
def list_inbox(request: ApiRequest, repo: str, query: Query[InboxQuery]) -> Page[replies.Branch]:
    """Unblocked proposals that the caller may decide. With `wait`, answers once there is one."""

    def look(repository: Repository) -> Answer[Page[replies.Branch]]:
        is_human = request.auth.is_human
        before = inbox.undecided(repository.pk, is_human)
        page = query.page(inbox.awaiting(repository, request.auth), replies.Branch.of)
        if page.items or not query.wait:
            return Answer(page, None)
        # Only what was ready both before and after the page was read is known not to be for us.
        seen = before & inbox.undecided(repository.pk, is_human)
        return Answer(page, InInbox(is_human, seen))

    return until_news(request, repo, query.wait, look)
