"""A branch's change, for a reviewer who has no clone."""

from ninja import Query, Router
from pydantic import Field

from orchestrata import facts
from orchestrata.actions import rebases
from orchestrata.api import bodies, replies
from orchestrata.api.auth import ApiRequest, repository_for
from orchestrata.api.paging import Paging
from orchestrata.facts import messages
from orchestrata.models import Branch, Revision
from orchestrata.queries import comparisons, patches
from orchestrata.rules.errors import Invalid

router = Router(tags=["Review"])


class DiffQuery(Paging):
    revision: int | None = Field(None, description="The newest, unless you name one.")
    since: int | None = Field(None, description="Only what authors changed after this revision.")
    path: bodies.Text = Field("", description="Only this file, or the files in this folder.")


@router.get("/{repo}/branches/{int:id}/diff", response=replies.Diff)
def get_diff(request: ApiRequest, repo: str, id: int, query: Query[DiffQuery]) -> replies.Diff:
    """Read a revision's change as unified patches, with any secret hidden.

    A patch that is longer than a page goes on in the next, where it is `continued`. Name the
    `revision` when you follow `next`, so that every page is of the same one.
    """
    repository = repository_for(request, repo)
    if query.revision is None:
        branch = rebases.up_to_date(repository, id)
        revision = branch.revision
    else:
        branch = facts.branches.one(repository, id)
        revision = comparisons.numbered(branch, query.revision, "revision")
    found, following = patches.page(
        repository,
        _view(branch, revision, query.since),
        under=query.path.removeprefix("./").strip("/"),
        cursor=query.after,
        most=query.limit,
    )
    would_land = branch.in_review and revision == branch.revision and not branch.group_id
    return replies.Diff(
        revision=revision.number if revision else None,
        message=messages.promotion(branch, "") if would_land and not query.after else None,
        items=[replies.FilePatch.of(each) for each in found],
        next=following,
    )


def _view(branch: Branch, revision: Revision | None, since: int | None) -> comparisons.View:
    if since is None:
        return comparisons.whole(revision) if revision else comparisons.before_proposal(branch)
    earlier = comparisons.numbered(branch, since, "since")
    if not revision or since > revision.number:
        raise Invalid("since", "Name a revision that is no later than the one that you read.")
    return comparisons.since(branch.repository, earlier, revision)
