"""A group's page, and the form that plans one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.forms import formset_factory
from django.http import HttpResponse, QueryDict

from orchestrata.actions.groups import dispatch_group
from orchestrata.models import Repository
from orchestrata.queries import groups, listings
from orchestrata.rules.errors import Invalid
from orchestrata.rules.groups import MAX_MEMBERS, GroupPlan, Member
from orchestrata.web.forms import GroupForm, MemberForm
from orchestrata.web.pages import PageRequest, done, on_post, page, show

Members = formset_factory(MemberForm, extra=2, max_num=MAX_MEMBERS, absolute_max=MAX_MEMBERS)


@page
def group_page(request: PageRequest, repository: Repository, id: int) -> HttpResponse:
    group = listings.group(repository, id)
    context = {
        "group": group,
        "progress": groups.with_progress(repository).get(pk=id),
        "values": groups.values(group),
        "flags": group.task.flags.select_related("raised_by", "raised_on"),
        "timeline": listings.timeline(group.task),
    }
    return show(request, "groups/group.html", repository, context)


def _plan(request: PageRequest, repository: Repository) -> HttpResponse:
    rows = Members(request.POST)
    if "add_member" in request.POST:
        longer = request.POST.copy()
        longer["form-TOTAL_FORMS"] = str(rows.total_form_count() + 1)
        return _form(request, repository, longer)
    filled = {index: row for index, row in enumerate(rows) if row.has_changed()}
    members = [_member(index, row) for index, row in filled.items()]
    sent = GroupForm(request.POST).values()
    follows = sent.pop("follows")
    with _naming_rows(list(filled)):
        plan = GroupPlan(members=members, **sent)
        group = dispatch_group(repository, request.user, plan, follows=follows)
    return done(request, f"Dispatched {group}.", group.get_absolute_url())


def _member(index: int, row: MemberForm) -> Member:
    try:
        return Member(**row.values())
    except Invalid as error:
        raise Invalid(f"members.{index}.{error.field}", error.message) from error


@contextmanager
def _naming_rows(rows: Sequence[int]) -> Iterator[None]:
    """Makes an error name a member by its row. The action counts members, and skips blank rows."""
    try:
        yield
    except Invalid as error:
        match error.field.split("."):
            case ["members", index, *inside]:
                field = ".".join(["members", str(rows[int(index)]), *inside])
                raise Invalid(field, error.message) from error
        raise


@page
@on_post(_plan)
def new_group(request: PageRequest, repository: Repository) -> HttpResponse:
    return _form(request, repository, request.POST or None)


def _form(request: PageRequest, repository: Repository, sent: QueryDict | None) -> HttpResponse:
    rows, authors = Members(sent), listings.author_names(repository)
    for row in rows:
        row.offer("assignee", authors, nobody="Choose…")
    context = {"form": GroupForm(sent), "rows": rows, "not_done": "Nothing was dispatched."}
    return show(request, "groups/new.html", repository, context)
