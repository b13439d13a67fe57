"""Diffs on any page, and the files in them that load on demand."""

from django.http import HttpResponse
from django.shortcuts import render

from orchestrata.models import Repository
from orchestrata.queries import diffs
from orchestrata.rules.errors import NotFound
from orchestrata.web.pages import PageRequest, number, page


def shown_diff(request: PageRequest, repository: Repository, old: str, new: str) -> diffs.Diff:
    return diffs.load(repository.git, old, new, number(request, "files", 1))


@page
def file_diff(
    request: PageRequest, repository: Repository, old: str, new: str, index: str
) -> HttpResponse:
    git = repository.git
    if not (
        git.has_tree(old)
        and git.has_tree(new)
        and (file := diffs.one_file(git, old, new, int(index)))
    ):
        raise NotFound("That diff has no such file.")
    return render(request, "diff/file.html", {"file": file})
