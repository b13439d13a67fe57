"""The landing queue, and each run of a check."""

from django.http import HttpResponse
from django.urls import reverse

from orchestrata import facts
from orchestrata.actions import checks
from orchestrata.models import Repository
from orchestrata.web.pages import PageRequest, done, older, on_post, page, show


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


def _rerun(request: PageRequest, repository: Repository, id: int) -> HttpResponse:
    run = checks.rerun(repository, id, request.user)
    return done(
        request,
        f"Asked for {run.spec.name} again.",
        reverse("check", args=[repository.name, run.pk]),
    )


@page
@on_post(_rerun)
def check_page(request: PageRequest, repository: Repository, id: int) -> HttpResponse:
    return show(request, "queue/check.html", repository, {"run": facts.checks.run(repository, id)})
