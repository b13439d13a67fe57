"""Celery's door to the background actions."""

from collections.abc import Callable
from contextlib import ExitStack

from django.conf import settings

from orchestrata.actions import (
    checks,
    due_work,
    housekeeping,
    notifications,
    receipts,
    sign_in,
    upstream,
)
from orchestrata.celery import app
from orchestrata.git import storage
from orchestrata.models import CheckRun, Repository


@app.task(name="orchestrata.process_due")
def process_due(name: str) -> None:
    _in_turn(due_work.process_due, name)


@app.task(name="orchestrata.poll")
def poll_upstream(name: str) -> None:
    _in_turn(upstream.poll, name)


@app.task(name="orchestrata.notify")
def notify(name: str) -> None:
    _in_turn(notifications.send, name)


@app.task(name="orchestrata.tidy")
def tidy(name: str) -> None:
    _in_turn(housekeeping.tidy, name)


@app.task(name="orchestrata.check")
def run_checks(_repository: str = "") -> None:
    checks.run_waiting()


@app.task(name="orchestrata.sweep")
def sweep() -> None:
    """Covers lost messages and passed deadlines. One message each isolates a bad repository."""
    for repository in Repository.objects.all():
        process_due.delay(repository.name)
        if repository.upstream_is_due:
            poll_upstream.delay(repository.name)
        if storage.is_untidy(repository.git):
            tidy.delay(repository.name)
        if notifications.unsent(repository).exists():
            notify.delay(repository.name)
    if CheckRun.objects.awaited().filter(is_outside=False).exists():
        run_checks.delay()
    receipts.forget_old()
    sign_in.forget_old_failures()
    settings.HOME.beat()


def _in_turn(job: Callable[[Repository], None], name: str) -> None:
    """One runs and one waits. Any more would only repeat the one that waits, and hold a thread."""
    lock = f"{job.__name__}-{name}"
    with ExitStack() as running:
        with settings.HOME.lock(f"next-{lock}", wait=False) as is_next:
            if not is_next:
                return
            running.enter_context(settings.HOME.lock(lock))
        if repository := Repository.objects.filter(name=name).first():
            job(repository)
