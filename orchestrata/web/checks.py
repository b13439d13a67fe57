"""The pages of the checks' history, and of one run."""

from django.http import HttpResponse
from django.urls import reverse

from orchestrata import facts
from orchestrata.actions import checks
from orchestrata.models import Repository
from orchestrata.queries import check_history
from orchestrata.web.pages import PageRequest, done, on_post, page, show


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
    run = facts.checks.run(repository, id)
    alike = repository.check_runs.filter(tree=run.tree, digest=run.digest).defer("log")
    is_running = run.shown_state == "pending" and not (run.is_outside or run.awaits_human)
    context = {"run": run, "is_running": is_running, "others": alike.exclude(pk=run.pk)}
    return show(request, "queue/check.html", repository, context)


@page
def history_page(request: PageRequest, repository: Repository) -> HttpResponse:
    context = {"histories": check_history.load(repository)}
    return show(request, "queue/history.html", repository, context)
