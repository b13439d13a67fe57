"""The provenance pages: the graph of pins between branches, and the state browser."""

from django.http import HttpResponse

from orchestrata import facts
from orchestrata.models import Repository
from orchestrata.queries import graph, listings, state
from orchestrata.rules.subjects import Subject
from orchestrata.web.pages import PageRequest, number, page, show, words


@page
def graph_page(request: PageRequest, repository: Repository) -> HttpResponse:
    around = number(request, "around")
    centre = listings.branch(repository, around) if around else None
    drawn = graph.around(repository, centre.pk) if centre else graph.newest(repository)
    return show(request, "provenance/graph.html", repository, {"graph": drawn, "centre": centre})


@page
def state_page(request: PageRequest, repository: Repository) -> HttpResponse:
    found = state.keys(
        repository, containing=words(request, "q").strip(), after=words(request, "after")
    )
    shown = found[: state.KEYS_SHOWN]
    context = {"keys": shown, "after": shown[-1].name if found != shown else None}
    return show(request, "provenance/state.html", repository, context)


@page
def key_page(request: PageRequest, repository: Repository, key: str) -> HttpResponse:
    context = {
        "key": key,
        "committed": facts.state.committed(repository, key),
        "writes": state.history(repository, key),
        "pins": list(facts.pins.binding(repository, [Subject.state(key)])),
    }
    return show(request, "provenance/key.html", repository, context)
