"""The list of trunk's moves."""

from django.http import HttpResponse

from orchestrata.models import Repository
from orchestrata.queries import listings
from orchestrata.web.pages import PageRequest, older, page, show


@page
def history(request: PageRequest, repository: Repository) -> HttpResponse:
    moves, older_than = older(request, listings.moves(repository))
    return show(
        request, "trunk/history.html", repository, {"moves": moves, "older_than": older_than}
    )
