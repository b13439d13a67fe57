"""Keeping the branch page on the revision that its reader opened.

A decision must be about what was on the screen. So every form, link and poll on the page carries
the revision's number, and only a request without one gets the newest revision.
"""

from django.http import HttpRequest

from orchestrata.models import Branch, Revision

# What a page carries if it was opened before the branch had a revision.
NO_REVISION = 0


def shown_revision(request: HttpRequest, branch: Branch) -> Revision | None:
    number = _number_sent(request)
    if number == NO_REVISION:
        return None
    if number is None or (branch.revision and branch.revision.number == number):
        return branch.revision
    return branch.revisions.filter(number=number).first() or branch.revision


def url_showing(request: HttpRequest, revision: Revision | None, **others: object) -> str:
    """The request's own URL, with the revision and any other parameters in it."""
    query = request.GET.copy()
    for name, value in others.items():
        query[name] = str(value)
    query["revision"] = str(revision.number if revision else NO_REVISION)
    return f"{request.path}?{query.urlencode()}"


def _number_sent(request: HttpRequest) -> int | None:
    sent = request.POST.get("revision") or request.GET.get("revision", "")
    return int(sent) if sent.isdecimal() and len(sent) < 10 else None
