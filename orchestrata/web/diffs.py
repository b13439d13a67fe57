"""Diffs on any page, and the files in them that load on demand."""

from collections.abc import Collection

from django.http import HttpResponse
from django.shortcuts import render

from orchestrata.models import Repository
from orchestrata.queries import diffs
from orchestrata.rules.errors import NotFound
from orchestrata.web.pages import PageRequest, number, page


def shown_diff(
    request: PageRequest, repository: Repository, old: str, new: str, only: Collection[str] = ()
) -> diffs.Diff:
    if request.GET.get("layout") in ("split", "unified"):
        request.session["split"] = request.GET["layout"] == "split"
    return diffs.load(repository.git, old, new, number(request, "files", 1), only)


@page
def file_diff(
    request: PageRequest, repository: Repository, old: str, new: str, index: str
) -> HttpResponse:
    git, whole, uncut = repository.git, "whole" in request.GET, "uncut" in request.GET
    known = git.has_tree(old) and git.has_tree(new)
    if not (file := known and diffs.one_file(git, old, new, int(index), whole=whole, uncut=uncut)):
        raise NotFound("That diff has no such file.")
    template = "diff/file.html" if request.htmx else "diff/file_page.html"
    return render(request, template, {"file": file, "whole": whole, "url": request.path})
