"""The branch page, and the decisions that are made on it."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django_htmx.http import reselect, reswap, retarget

from orchestrata.actions import checks, leases, pins, promotions, rebases, reopen, reviews
from orchestrata.models import Branch, Repository, Revision, Write
from orchestrata.queries import comparisons, inbox, listings, rewrites
from orchestrata.queries.reviews import check_runs, checklist
from orchestrata.rules.errors import Invalid
from orchestrata.web.diffs import shown_diff
from orchestrata.web.forms import DecisionForm, ReopenForm
from orchestrata.web.pages import PageRequest, done, on_post, page, show
from orchestrata.web.shown_revision import shown_revision, url_showing


def _decide(request: PageRequest, repository: Repository, id: int) -> HttpResponse:
    if "reopen" in request.POST:
        return _reopen(request, repository, id)
    form = DecisionForm(request.POST)
    if any(form.values()[button] for button in ("wait_for", "rerun", "release")):
        # These buttons decide nothing, so the reviewer stays on the same revision.
        shown = shown_revision(request, listings.branch(repository, id))
        return done(request, _carry_out(request, repository, id, form), url_showing(request, shown))
    if not form.values()["then_next"]:
        return done(request, _carry_out(request, repository, id, form), request.path)
    before = inbox.queue(repository, request.user)
    outcome = _carry_out(request, repository, id, form)
    passed = set(before[: before.index(id)] if id in before else ())
    waiting = [pk for pk in inbox.queue(repository, request.user) if pk != id]
    following = min(waiting, key=passed.__contains__, default=None)
    url = (
        reverse("branch", args=[repository.name, following])
        if following
        else repository.get_absolute_url()
    )
    return done(request, outcome, url)


def _reopen(request: PageRequest, repository: Repository, id: int) -> HttpResponse:
    task = reopen.reopen(repository, id, request.user, **ReopenForm(request.POST).values())
    url = reverse("branch", args=[repository.name, task.latest_branch_id])
    return done(request, f"Reopened #{id} as #{task.latest_branch_id}.", url)


def _carry_out(request: PageRequest, repository: Repository, id: int, form: DecisionForm) -> str:
    """Runs the action of the button that was pressed, and returns the message to show."""
    sent, notes = form.values(), form.line_comments()
    who, revision, comment = request.user, sent["revision"] or 0, sent["comment"]
    if sent["wait_for"]:
        pins.pin(repository, id, who, sent["wait_for"])
        return f"Pinned #{id} to #{sent['wait_for']}. It can land only after that."
    if sent["rerun"]:
        return f"Asked for {checks.rerun(repository, sent['rerun'], who).spec.name} again."
    if sent["release"]:
        return f"Released {pins.release(repository, sent['release'], who, comment)}."
    match sent["decision"]:
        case "request-changes":
            reviews.request_changes(repository, id, who, revision, comment, notes)
            return f"Sent #{id} back with your comments."
        case _ if notes:
            raise Invalid(
                "comments", "Line comments go with a request for changes. Send or remove them."
            )
        case "promote":
            promotions.promote(repository, id, who, revision, accept=sent["accept"], reason=comment)
            if repository.branches.get(pk=id).commit:
                return f"Promoted #{id} to {repository.trunk}."
            return f"Approved #{id}. It lands as soon as the gate allows."
        case "hand-over":
            reviews.hand_over(repository, id, who, revision, accept=sent["accept"], reason=comment)
            return f"Handed #{id} to a reviewer agent."
        case "abandon":
            leases.abandon(repository, id, who, comment)
            return f"Abandoned #{id}."
    raise Invalid("decision", "Choose one of the buttons.")


@page
@on_post(_decide)
def branch_page(request: PageRequest, repository: Repository, id: int) -> HttpResponse:
    branch = rebases.up_to_date(repository, id)
    candidate = listings.judge(branch)
    newest = str(branch.revision.number) if branch.revision else ""
    if request.is_poll and request.headers.get("Newest-Revision", "") != newest:
        # Announce the new revision, and leave the page that is being read as it is.
        news = render(request, "branch/news.html", {"branch": branch})
        return reselect(reswap(retarget(news, "#news"), "innerHTML"), ".toast")
    revision = shown_revision(request, branch)
    is_newest = revision == branch.revision
    awaits_decision = bool(revision and candidate and candidate.awaits_decision)
    context = {
        "branch": branch,
        "revision": revision,
        "is_newest": is_newest,
        "page_url": url_showing(request, revision),
        "awaits_decision": awaits_decision,
        "checklist": checklist(branch, candidate, request.user)
        if candidate and awaits_decision and is_newest
        else None,
        "state_writes": _state_writes(branch, revision),
        "runs": check_runs(branch) if is_newest else [],
        "rewritten": rewrites.of(branch),
        "timeline": listings.timeline(branch),
        "ticked": request.POST.getlist("accept"),
        **(_reopening(request, branch) if branch.rollback_move else {}),
        **_neighbours(inbox.queue(repository, request.user), id),
        **({} if request.is_poll else _diff(request, branch, revision)),
    }
    return show(request, "branch/branch.html", repository, context)


def _reopening(request: PageRequest, branch: Branch) -> dict[str, Any]:
    form = ReopenForm(request.POST or None, initial={"assignee": branch.assignee.name})
    form.offer(
        "assignee",
        listings.author_names(branch.repository),
        nobody="Nobody: leave it open to claim",
    )
    return {"reopen_form": form, "successor": listings.successor(branch)}


def _neighbours(queue: list[int], id: int) -> dict[str, int | None]:
    at = queue.index(id) if id in queue else -1
    return {
        "position": at + 1,
        "previous": queue[at - 1] if at > 0 else None,
        "next": next(iter(queue[at + 1 :]), None),
    }


def _state_writes(branch: Branch, revision: Revision | None) -> list[Write]:
    """Returns the state writes to show, which are normally those that the revision froze.

    The branch's current writes are shown if there is no revision, or if the revision is the newest
    and the branch is out of review.
    """
    if revision and (branch.in_review or revision != branch.revision):
        frozen = sorted(revision.state_writes.items())
        return [Write(name=key, encoded=encoded) for key, encoded in frozen]
    return list(branch.writes.filter(kind="state").order_by("name"))


def _diff(request: PageRequest, branch: Branch, revision: Revision | None) -> dict[str, Any]:
    if not revision:
        pushed = comparisons.before_proposal(branch)
        return {"diff": pushed and shown_diff(request, branch.repository, pushed.old, pushed.new)}
    views = comparisons.views(branch, revision, request.user)
    view = next((each for each in views if each.key == request.GET.get("view")), views[0])
    diff = shown_diff(request, branch.repository, view.old, view.new, view.only)
    return {"views": views, "view": view, "diff": diff}
