"""Celery's worker and scheduler, as threads of whichever process starts them."""

import threading
from collections.abc import Sequence

from celery.beat import Scheduler, Service
from celery.worker import WorkController
from django.conf import settings

from orchestrata.celery import app as celery

JOB_THREADS = 12


def start(queues: Sequence[str] = ()) -> threading.Thread:
    """Starts the worker and the scheduler, and returns the worker's thread.

    Both are daemon threads, because a job cut short at exit is redone from the database.
    """
    worker = WorkController(
        app=celery,
        queues=list(queues) or None,
        pool="threads",
        concurrency=JOB_THREADS + settings.CHECK_SLOTS,
        prefetch_multiplier=0,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
        use_eventloop=False,
    )
    consuming = threading.Thread(target=worker.start, name="worker", daemon=True)
    consuming.start()
    # The default scheduler would keep a file in the working directory.
    scheduler = Service(celery, scheduler_cls=Scheduler)
    threading.Thread(target=scheduler.start, name="scheduler", daemon=True).start()
    if not queues or "gate" in queues:
        settings.HOME.beat()
    return consuming
