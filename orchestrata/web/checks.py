"""The page of one run of a check."""

from django.http import HttpResponse
from django.urls import reverse

from orchestrata import facts
from orchestrata.actions import checks
from orchestrata.models import Repository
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
    return show(request, "queue/check.html", repository, {"run": facts.checks.run(repository, id)})
