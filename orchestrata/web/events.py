from django.http import HttpResponse

from orchestrata.models import Repository
from orchestrata.queries import events
from orchestrata.rules.errors import Invalid, NotFound
from orchestrata.web.forms import EventFilterForm
from orchestrata.web.pages import PageRequest, older, page, show


@page
def history(request: PageRequest, repository: Repository) -> HttpResponse:
    form = EventFilterForm(request.GET)
    try:
        matching = events.matching(repository, events.Filters(**form.values()))
    except Invalid as error:
        request.failure = error
        return show(request, "events/history.html", repository, {"form": form})
    found, older_than = older(request, matching)
    context = {"form": form, "events": found, "older_than": older_than}
    return show(request, "events/history.html", repository, context)


@page
def event_page(request: PageRequest, repository: Repository, id: int) -> HttpResponse:
    if not (event := events.matching(repository, events.Filters()).filter(pk=id).first()):
        raise NotFound(f"{repository} has no event {id}.")
    facts = {name: value for name, value in event.data.items() if value and name != "refusals"}
    return show(request, "events/event.html", repository, {"event": event, "facts": facts})
