"""A group's page, and the form that plans one."""

from django.forms import formset_factory
from django.http import HttpResponse, QueryDict

from orchestrata.actions.groups import dispatch_group
from orchestrata.models import Repository
from orchestrata.queries import groups, listings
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
    members = [Member(**row.values()) for row in rows if row.has_changed()]
    sent = GroupForm(request.POST).values()
    follows = sent.pop("follows")
    group = dispatch_group(
        repository, request.user, GroupPlan(members=members, **sent), follows=follows
    )
    return done(request, f"Dispatched {group}.", group.get_absolute_url())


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
