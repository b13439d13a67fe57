"""The production server: gunicorn, with Celery's worker and scheduler as threads inside it."""

import socket
import threading
from collections.abc import Callable
from typing import Any

from celery.beat import Scheduler, Service
from celery.worker import WorkController
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.core.wsgi import get_wsgi_application
from django.db import connections
from gunicorn.app.base import BaseApplication

from orchestrata.celery import app as celery

THREADS = 32
JOB_THREADS = 16


class Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, listener: socket.socket, on_ready: Callable[[], None]) -> None:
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
            "post_worker_init": _start_jobs,
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> WSGIHandler:
        return get_wsgi_application()

    def run(self) -> None:
        # A connection must not be shared with the process that gunicorn forks.
        connections.close_all()
        super().run()


def _start_jobs(_gunicorn_worker: Any) -> None:
    """The threads are daemons: a job cut short at exit is redone from its rows."""
    worker = WorkController(
        app=celery,
        pool="threads",
        concurrency=JOB_THREADS + settings.CHECK_SLOTS,
        prefetch_multiplier=0,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    threading.Thread(target=worker.start, name="worker", daemon=True).start()
    # The default scheduler would keep a file in the working directory.
    scheduler = Service(celery, scheduler_cls=Scheduler)
    threading.Thread(target=scheduler.start, name="scheduler", daemon=True).start()
    celery.send_task("orchestrata.sweep", ignore_result=True)
