from django.contrib import messages
from django.http import HttpResponse

from orchestrata.actions import dispatch
from orchestrata.models import Identity, Repository
from orchestrata.queries import listings, tasks
from orchestrata.rules.dispatch import Work
from orchestrata.rules.errors import Invalid, Refused
from orchestrata.rules.identity import Role
from orchestrata.web.forms import DispatchForm, ReasonForm
from orchestrata.web.pages import PageRequest, go_to, number, page, show


@page
def board(request: PageRequest, repository: Repository) -> HttpResponse:
    only, before = request.GET.get("column", ""), number(request, "before")
    columns = tasks.board(repository, only=only, before=before)
    context = {"columns": columns, "any_tasks": any(column.count for column in columns)}
    return show(request, "tasks/board.html", repository, context)


@page
def new_task(request: PageRequest, repository: Repository) -> HttpResponse:
    form, failure = DispatchForm(request.POST or None), None
    if request.method == "POST":
        try:
            sent = form.values()
            done = dispatch.dispatch(
                repository,
                request.user,
                Work(sent["requirement"], sent["paths"], sent["keys"]),
                base=sent["base"],
                follows=sent["follows"],
                assignee=sent["assignee"],
            )
            messages.success(request, f"Dispatched {done.task}.")
            return go_to(request, done.task.get_absolute_url())
        except (Refused, Invalid) as error:
            failure = error
    form.offer_assignees([i.name for i in Identity.objects.all() if Role.AUTHOR in i.actor.roles])
    return show(request, "tasks/new.html", repository, {"form": form}, failure=failure)


@page
def task_page(request: PageRequest, repository: Repository, id: int) -> HttpResponse:
    failure = None
    if request.method == "POST":
        try:
            dispatch.cancel(
                repository, id, request.user, ReasonForm(request.POST).values()["reason"]
            )
            messages.success(request, f"Cancelled task {id}.")
            return go_to(request, request.path)
        except (Refused, Invalid) as error:
            failure = error
    task = listings.task(repository, id)
    context = {
        "task": task,
        "attempts": repository.branches.filter(task=task).select_related("assignee"),
        "timeline": task.events.select_related("actor").order_by("-pk")[:100],
        **tasks.neighbours(task),
    }
    return show(request, "tasks/task.html", repository, context, failure=failure)
