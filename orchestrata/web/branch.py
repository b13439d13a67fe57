"""The branch page, and the decisions that are made on it."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from orchestrata.actions import lease, promote, review
from orchestrata.models import Branch, Repository
from orchestrata.queries import diffs, listings
from orchestrata.queries.review import checklist
from orchestrata.rules.errors import Invalid, NotFound, Refused
from orchestrata.web.forms import DecisionForm
from orchestrata.web.pages import PageRequest, go_to, number, page, show

TIMELINE_LENGTH = 100


@page
def branch_page(request: PageRequest, repository: Repository, id: int) -> HttpResponse:
    failure = None
    if request.method == "POST":
        try:
            messages.success(request, _decide(request, repository, id))
            return go_to(request, request.path)
        except (Refused, Invalid) as error:
            failure = error
    branch = listings.branch(repository, id)
    context = {
        "branch": branch,
        "checklist": checklist(branch, request.user),
        "state_writes": branch.writes.filter(kind="state").order_by("name"),
        "timeline": branch.events.select_related("actor").order_by("-pk")[:TIMELINE_LENGTH],
        "ticked": request.POST.getlist("accept"),
        **_diff(request, branch),
    }
    return show(request, "branch/branch.html", repository, context, failure=failure)


@page
def file_diff(
    request: PageRequest, repository: Repository, id: int, revision: int, index: int
) -> HttpResponse:
    branch = listings.branch(repository, id)
    shown = branch.revisions.filter(number=revision).first()
    if not (file := shown and diffs.one_file(repository.git, shown.onto, shown.commit, index)):
        raise NotFound(f"Revision {revision} of {branch} has no such file.")
    return render(request, "diff/file.html", {"file": file})


def _diff(request: PageRequest, branch: Branch) -> dict[str, Any]:
    if not (revision := branch.revision):
        return {}
    git = branch.repository.git
    return {"diff": diffs.load(git, revision.onto, revision.commit, number(request, "files", 1))}


def _decide(request: PageRequest, repository: Repository, id: int) -> str:
    sent = DecisionForm(request.POST).values()
    who, revision, comment = request.user, sent["revision"] or 0, sent["comment"]
    match sent["decision"]:
        case "promote":
            promote.promote(repository, id, who, revision, accept=sent["accept"], reason=comment)
            return f"Promoted #{id} to {repository.trunk}."
        case "request-changes":
            review.request_changes(repository, id, who, revision, comment)
            return f"Sent #{id} back with your comment."
        case "hand-over":
            review.hand_over(repository, id, who, revision, accept=sent["accept"], reason=comment)
            return f"Handed #{id} to a reviewer agent."
        case "abandon":
            lease.abandon(repository, id, who, comment)
            return f"Abandoned #{id}. Its task is open again."
    raise Invalid("decision", "Choose one of the buttons.")
