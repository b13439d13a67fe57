from django.http import HttpResponse
from django.shortcuts import redirect

from orchestrata.models import Repository
from orchestrata.queries import inbox as queries
from orchestrata.web.pages import PageRequest, page, show


@page
def home(request: PageRequest) -> HttpResponse:
    """The inbox that has waited longest."""
    waiting = queries.needing(request.user).select_related("repository").first()
    if repository := waiting.repository if waiting else Repository.objects.first():
        return redirect(repository)
    return show(request, "welcome.html", None, {})


@page
def inbox(request: PageRequest, repository: Repository) -> HttpResponse:
    found = queries.load(repository, request.user, request.GET.get("all", ""))
    return show(request, "inbox/inbox.html", repository, {"inbox": found})
