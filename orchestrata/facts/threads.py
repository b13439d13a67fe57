"""A task's threads, and who has a part in its work."""

from django.db.models import Prefetch, QuerySet

from orchestrata.models import Comment, Party, Repository, Thread
from orchestrata.models.base import MAX_ID
from orchestrata.rules.errors import NotFound


def with_comments(repository: Repository) -> QuerySet[Thread]:
    comments = Prefetch("comments", Comment.objects.select_related("author"))
    related = repository.threads.select_related("task", "branch", "revision", "resolved_by")
    return related.prefetch_related(comments)


def one(repository: Repository, thread_id: int) -> Thread:
    if thread_id <= MAX_ID and (found := with_comments(repository).filter(pk=thread_id).first()):
        return found
    raise NotFound(f"{repository} has no thread {thread_id}.")


def author_principals(thread: Thread) -> set[str]:
    """Returns the principals of everyone who wrote on any branch of the thread's task."""
    parties = Party.objects.filter(branch__task=thread.task_id, side=Party.Side.AUTHOR)
    return set(parties.values_list("principal", flat=True))
