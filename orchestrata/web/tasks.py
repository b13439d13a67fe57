from django.http import HttpResponse

from orchestrata.actions import tasks as task_actions
from orchestrata.facts import files
from orchestrata.models import Repository
from orchestrata.queries import listings, path_matches, tasks
from orchestrata.rules.tasks import Work, question_paths
from orchestrata.web.forms import DispatchForm, ReasonForm
from orchestrata.web.pages import PageRequest, done, number, on_post, page, show


@page
def board(request: PageRequest, repository: Repository) -> HttpResponse:
    only, before = request.GET.get("column", ""), number(request, "before")
    columns = tasks.board(repository, only=only, before=before)
    context = {"columns": columns, "any_tasks": any(column.count for column in columns)}
    return show(request, "tasks/board.html", repository, context)


def _dispatch(request: PageRequest, repository: Repository) -> HttpResponse:
    sent = DispatchForm(request.POST).values()
    work = Work(sent.pop("requirement"), sent.pop("paths"), sent.pop("keys"))
    if "as_typed" not in request.POST:
        question_paths(work, files.on_trunk(repository))
    task = task_actions.dispatch(repository, request.user, work, **sent).task
    return done(request, f"Dispatched {task}.", task.get_absolute_url())


@page
@on_post(_dispatch)
def new_task(request: PageRequest, repository: Repository) -> HttpResponse:
    form = DispatchForm(request.POST or None)
    form.offer(
        "assignee", listings.author_names(repository), nobody="Nobody: leave it open to claim"
    )
    context = {"form": form, "not_done": "Nothing was dispatched."}
    return show(request, "tasks/new.html", repository, context)


def _cancel(request: PageRequest, repository: Repository, id: int) -> HttpResponse:
    task_actions.cancel(repository, id, request.user, ReasonForm(request.POST).values()["reason"])
    return done(request, f"Cancelled task {id}.")


@page
@on_post(_cancel)
def task_page(request: PageRequest, repository: Repository, id: int) -> HttpResponse:
    task = listings.task(repository, id)
    matches = path_matches.of_task(repository, task.paths)
    context = {
        "task": task,
        "matches": matches,
        "uncounted": task.paths[len(matches) :],
        "attempts": repository.branches.filter(task=task).select_related("assignee"),
        "timeline": listings.timeline(task),
        **tasks.neighbours(task),
    }
    return show(request, "tasks/task.html", repository, context)
