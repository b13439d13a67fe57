"""The provenance pages: the graph of pins between branches, and the state browser."""

from django.http import HttpResponse

from orchestrata import facts
from orchestrata.models import Repository
from orchestrata.queries import graph, state
from orchestrata.rules.subjects import Subject
from orchestrata.web.pages import PageRequest, number, page, show, words


@page
def graph_page(request: PageRequest, repository: Repository) -> HttpResponse:
    typed, around = words(request, "around").strip(), number(request, "around")
    centre = repository.branches.filter(pk=around).first() if around else None
    drawn = graph.around(repository, centre.pk) if centre else graph.newest(repository)
    problem = ""
    if typed and not centre:
        lacks = f"{repository} has no branch #{around}. " if around else ""
        problem = f"{lacks}Type the number of a branch, such as 12."
    context = {"graph": drawn, "centre": centre, "typed": typed, "problem": problem}
    return show(request, "provenance/graph.html", repository, context)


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
