"""The production server: gunicorn, and Celery's worker and scheduler as threads beside it."""

import socket
import threading
from collections.abc import Callable, Sequence

from celery.beat import Scheduler, Service
from celery.worker import WorkController
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.core.wsgi import get_wsgi_application
from django.db import connection
from gunicorn.app.base import BaseApplication

from orchestrata.celery import app as celery

# Most only wait their turn: `web.admission` lets few run at once.
THREADS = 256
JOB_THREADS = 12


class Server(BaseApplication):  # type: ignore[misc]
    def __init__(
        self, listener: socket.socket, on_ready: Callable[[], None], *, with_jobs: bool
    ) -> None:
        self._options = {
            "bind": f"fd://{listener.detach()}",
            # One process, because the embedded broker lives in its memory.
            "workers": 1,
            "worker_class": "gthread",
            "threads": THREADS,
            "graceful_timeout": 8,
            "loglevel": "warning",
            "proc_name": "orchestrata",
            "control_socket_disable": True,
            "umask": 0o077,
            "when_ready": lambda _arbiter: on_ready(),
            "post_worker_init": lambda _worker: start_jobs() if with_jobs else None,
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> WSGIHandler:
        return get_wsgi_application()

    def run(self) -> None:
        # A connection must not be shared with the process that gunicorn forks.
        connection.close()
        if connection.vendor == "postgresql":
            connection.close_pool()  # type: ignore[attr-defined]
        super().run()


def start_jobs(queues: Sequence[str] = ()) -> threading.Thread:
    """The threads are daemons: a job cut short at exit is redone from its rows."""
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
