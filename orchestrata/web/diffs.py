"""Diffs on any page, and the files in them that load on demand."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from orchestrata.actions.reading import mark_viewed
from orchestrata.models import Branch, Repository, Revision
from orchestrata.queries import comparisons, diffs, listings, marks, reading, threads
from orchestrata.queries.comparisons import View
from orchestrata.queries.marks import Marks
from orchestrata.queries.reading import Reading, Tab
from orchestrata.queries.threads import PlacedThread
from orchestrata.rules.errors import Invalid, NotFound
from orchestrata.rules.lines import Span
from orchestrata.web.pages import PageRequest, number, page, words

_SPAN = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")
_MAX_SPANS = 500


def shown_diff(
    request: PageRequest,
    repository: Repository,
    old: str,
    new: str,
    placed: Sequence[PlacedThread] = (),
) -> diffs.Diff:
    """Returns the diff between two trees, for a page that has no revision to comment on."""
    return _page_of(request, repository, View(old, new), Marks(placed))


def chosen(request: PageRequest, branch: Branch, revision: Revision) -> Reading:
    tab, since = request.GET.get("view", ""), number(request, "since")
    return reading.of(branch, revision, request.user, tab, since)


def of_revision(request: PageRequest, read: Reading, placed: list[PlacedThread]) -> dict[str, Any]:
    """Returns the template's context for the diff of a revision, with what stands beside it."""
    view = read.view()
    diff = _page_of(request, read.branch.repository, view, _marks(request, read, placed))
    return {"diff": diff, **_file_context(read, view)}


@page
def file_diff(
    request: PageRequest, repository: Repository, old: str, new: str, index: str
) -> HttpResponse:
    if not (repository.git.has_tree(old) and repository.git.has_tree(new)):
        raise NotFound("That diff has no such file.")
    return _one_file(request, repository, View(old, new), Marks(), int(index), {})


@page
def revision_file(
    request: PageRequest, repository: Repository, id: int, revision: int, index: int
) -> HttpResponse:
    branch = listings.branch(repository, id)
    read = chosen(request, branch, _revision(branch, revision))
    view, found = read.view(), _marks(request, read, threads.of_task(branch, read.revision))
    return _one_file(request, repository, view, found, index, _file_context(read, view))


@page
@require_POST
def viewed(request: PageRequest, repository: Repository, id: int, revision: int) -> HttpResponse:
    branch = listings.branch(repository, id)
    path, is_viewed = request.POST.get("path", ""), "viewed" in request.POST
    try:
        mark_viewed(branch, _revision(branch, revision), request.user, path, is_viewed=is_viewed)
    except Invalid as error:
        raise NotFound(error.message) from error
    return HttpResponse(status=204)


def _revision(branch: Branch, number: int) -> Revision:
    try:
        return comparisons.numbered(branch, number, "revision")
    except Invalid as error:
        raise NotFound(error.message) from error


def _marks(request: PageRequest, read: Reading, placed: list[PlacedThread]) -> Marks:
    if read.tab is Tab.UNDERNEATH:
        return Marks(placed)
    reader = request.user if read.tab is Tab.WHOLE else None
    return marks.load(read.branch, read.revision, placed, reader)


def _file_context(read: Reading, view: View) -> dict[str, Any]:
    branch, revision = read.branch, read.revision
    arguments = [branch.repository.name, branch.pk, revision.number]
    return {
        "repository": branch.repository,
        "revision": revision,
        "reading": read,
        "view": view,
        "files_url": reverse("revision-file", args=[*arguments, 0]).removesuffix("0"),
        "files_query": urlencode({"view": read.tab, "since": read.earlier}),
        "viewed_url": reverse("viewed", args=arguments) if read.tab is Tab.WHOLE else "",
    }


def _page_of(request: PageRequest, repository: Repository, view: View, found: Marks) -> diffs.Diff:
    if request.GET.get("layout") in ("split", "unified"):
        request.session["split"] = request.GET["layout"] == "split"
    return diffs.load(repository, view, found, number(request, "files", 1), words(request, "file"))


def _one_file(
    request: PageRequest,
    repository: Repository,
    view: View,
    found: Marks,
    index: int,
    context: dict[str, Any],
) -> HttpResponse:
    asked = map(_SPAN.fullmatch, request.GET.getlist("show")[:_MAX_SPANS])
    more = [Span(int(each[1]), int(each[2])) for each in asked if each]
    if "whole" in request.GET:
        more.append(Span(1, diffs.MAX_FILE_LINES + 1))
    uncut = "uncut" in request.GET
    if not (file := diffs.one_file(repository.git, view, found, index, more, uncut=uncut)):
        raise NotFound("That diff has no such file.")
    template = "diff/file.html" if request.htmx else "diff/file_page.html"
    url = f"{request.path}?{request.GET.urlencode()}"
    return render(request, template, {**context, "file": file, "url": url})
