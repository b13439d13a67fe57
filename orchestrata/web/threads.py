"""Answering and resolving a thread, in place."""

from django.http import HttpResponse
from django.shortcuts import redirect, render

from orchestrata.actions import threads as talking
from orchestrata.models import Repository
from orchestrata.queries import threads
from orchestrata.rules.errors import Invalid, Refused
from orchestrata.web.pages import PageRequest, number, page


@page
def thread_page(request: PageRequest, repository: Repository, id: int) -> HttpResponse:
    """Acts on a POST and redraws the thread alone, so that the reader keeps their place."""
    status, problem = 200, ""
    typed = request.POST.get(f"reply-{id}", "").replace("\0", "")
    try:
        if "resolve" in request.POST:
            talking.resolve(repository, id, request.user, typed)
        elif request.method == "POST":
            talking.answer(repository, id, request.user, typed)
    except Invalid as invalid:
        status, problem = 422, invalid.message
    except Refused as refused:
        status, problem = 403, f"{refused.first.detail} {refused.first.hint}"
    placed = threads.one(repository, id, number(request, "in"))
    if not (request.htmx or problem):
        return redirect(placed.thread)
    context = {
        "repository": repository,
        "placed": placed,
        "revision_id": number(request, "in"),
        "is_inline": "inline" in request.GET,
        "problem": problem,
        "typed": typed if problem else "",
    }
    return render(request, "threads/thread.html", context, status=status)
