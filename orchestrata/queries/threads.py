"""A task's threads, each at its place in one revision."""

from collections.abc import Callable
from dataclasses import dataclass

from django.db.models import QuerySet

from orchestrata.facts import anchors, threads
from orchestrata.models import Branch, Comment, Repository, Revision, Thread
from orchestrata.models.prepared import prepared_exists


@dataclass(frozen=True)
class PlacedThread:
    thread: Thread
    anchor: anchors.Anchor
    # Whether an author has revised the work since the thread began, and left its place alone.
    is_unchanged: bool

    @property
    def comments(self) -> list[Comment]:
        return list(self.thread.comments.all())


def of_task(branch: Branch, revision: Revision | None) -> list[PlacedThread]:
    if not _any_on(branch.task_id):
        return []
    found = threads.with_comments(branch.repository).filter(task=branch.task_id)
    return list(map(placer(branch.repository, revision), found))


@prepared_exists
def _any_on(task: int) -> QuerySet[Thread]:
    return Thread.objects.filter(task=task)


def placer(repository: Repository, revision: Revision | None) -> Callable[[Thread], PlacedThread]:
    """Returns a function that finds a thread's place in the revision."""
    follower = anchors.Follower(repository.git, revision)

    def place(thread: Thread) -> PlacedThread:
        anchor, began = follower.anchor(thread), thread.revision
        is_revised = bool(
            began and revision and began.pk < revision.pk and began.head != revision.head
        )
        return PlacedThread(thread, anchor, bool(anchor.path) and is_revised and not anchor.changed)

    return place


def one(repository: Repository, thread_id: int, revision: int | None = None) -> PlacedThread:
    """Returns a thread at its place in the revision with this id, or else in the task's latest."""
    thread = threads.one(repository, thread_id)
    of_its_task = Revision.objects.filter(branch__task=thread.task_id)
    wanted = (
        of_its_task.filter(pk=revision)
        if revision
        else of_its_task.filter(branch=thread.newest_branch_id)
    )
    return placer(repository, wanted.last())(thread)
