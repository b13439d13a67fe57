"""The branch page, and the decisions that are made on it."""

from django.http import HttpResponse

from orchestrata.actions import lease, pin, promote, review
from orchestrata.models import Repository
from orchestrata.queries import listings
from orchestrata.queries.review import checklist
from orchestrata.rules.errors import Invalid
from orchestrata.web.diffs import shown_diff
from orchestrata.web.forms import DecisionForm
from orchestrata.web.pages import PageRequest, done, on_post, page, show


def _decide(request: PageRequest, repository: Repository, id: int) -> HttpResponse:
    sent = DecisionForm(request.POST).values()
    who, revision, comment = request.user, sent["revision"] or 0, sent["comment"]
    if sent["wait_for"]:
        pin.pin(repository, id, who, sent["wait_for"])
        return done(request, f"Pinned #{id} to #{sent['wait_for']}. It can land only after that.")
    if sent["release"]:
        return done(request, f"Released {pin.release(repository, sent['release'], who, comment)}.")
    match sent["decision"]:
        case "promote":
            promote.promote(repository, id, who, revision, accept=sent["accept"], reason=comment)
            if repository.branches.get(pk=id).commit:
                return done(request, f"Promoted #{id} to {repository.trunk}.")
            return done(request, f"Approved #{id}. It lands as soon as the gate allows.")
        case "request-changes":
            review.request_changes(repository, id, who, revision, comment)
            return done(request, f"Sent #{id} back with your comment.")
        case "hand-over":
            review.hand_over(repository, id, who, revision, accept=sent["accept"], reason=comment)
            return done(request, f"Handed #{id} to a reviewer agent.")
        case "abandon":
            lease.abandon(repository, id, who, comment)
            return done(request, f"Abandoned #{id}. Its task is open again.")
    raise Invalid("decision", "Choose one of the buttons.")


@page
@on_post(_decide)
def branch_page(request: PageRequest, repository: Repository, id: int) -> HttpResponse:
    branch, candidate = listings.judged_branch(repository, id)
    revision = branch.revision
    context = {
        "branch": branch,
        "checklist": candidate
        and candidate.awaits_decision
        and checklist(branch, candidate, request.user),
        "state_writes": branch.writes.filter(kind="state").order_by("name"),
        "timeline": listings.timeline(branch),
        "ticked": request.POST.getlist("accept"),
        "diff": revision and shown_diff(request, repository, revision.onto, revision.commit),
    }
    return show(request, "branch/branch.html", repository, context)
