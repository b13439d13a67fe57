"""The list of trunk's moves."""

from django.http import HttpResponse

from orchestrata.models import Repository
from orchestrata.queries import listings, rewrites
from orchestrata.web.pages import PageRequest, older, page, show


@page
def history(request: PageRequest, repository: Repository) -> HttpResponse:
    moves, older_than = older(request, listings.moves(repository))
    rewritten = rewrites.among([move.branch for move in moves if move.branch])
    context = {
        "moves": moves,
        "older_than": older_than,
        "rewritten": rewritten,
        "partial": {pk for pk, each in rewritten.items() if each.is_partial},
    }
    return show(request, "trunk/history.html", repository, context)
