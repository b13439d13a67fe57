"""The production server. Gunicorn's master imports nothing of Django's, and so stays small."""

import gc
import socket
from collections.abc import Callable
from importlib import import_module
from typing import Any

from gunicorn.app.base import BaseApplication

from orchestrata import logs

# Most only wait their turn: `web.admission` lets few run at once.
THREADS = 256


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
            "logconfig_dict": {**logs.CONFIG, "loggers": {"gunicorn.error": {"level": "WARNING"}}},
            "proc_name": "orchestrata",
            "control_socket_disable": True,
            "umask": 0o077,
            "when_ready": lambda _arbiter: on_ready(),
            "post_worker_init": lambda _worker: _ready(with_jobs),
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        from django.core.wsgi import get_wsgi_application

        return get_wsgi_application()


def _ready(with_jobs: bool) -> None:
    import_module("orchestrata.urls")
    if with_jobs:
        import_module("orchestrata.worker").start()
    # What is loaded by now lives for good, and looking through it again would stall requests.
    gc.freeze()
    gc.set_threshold(20_000)
