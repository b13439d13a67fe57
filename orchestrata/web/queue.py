"""The landing queue."""

from django.http import HttpResponse

from orchestrata import facts
from orchestrata.models import Repository
from orchestrata.web.pages import PageRequest, older, page, show


@page
def queue_page(request: PageRequest, repository: Repository) -> HttpResponse:
    queue = facts.queue.load(repository)
    runs, older_than = older(
        request, repository.check_runs.defer("log").prefetch_related("branches")
    )
    context = {
        "entries": [*queue.batch, *queue.held],
        "being_checked": queue.next.count,
        "is_split": any(run.cause for entry in queue.batch for run in entry.runs),
        "rollbacks": repository.waiting_rollbacks.select_related("actor"),
        "runs": runs,
        "older_than": older_than,
    }
    return show(request, "queue/queue.html", repository, context)
