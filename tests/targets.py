"""A notification service on loopback, and the outbox's job without a worker."""

import json
import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from orchestrata.actions import outbox
from orchestrata.facts.outbox import load


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        target = self.server
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        target.attempts += 1
        target.before_answering()
        if target.status == 200:
            target.received.append(sent["message"])
        self.send_response(target.status)
        self.end_headers()

    def log_message(self, *arguments):
        pass


class _Target(ThreadingHTTPServer):
    """Answers with `status`, and keeps the messages that it accepted."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"json://127.0.0.1:{self.server_port}/s3cret"
        self.received, self.attempts, self.status = [], 0, 200
        self.before_answering = lambda: None

    @property
    def branches(self):
        return [int(id) for id in re.findall(r"/branches/(\d+)", " ".join(self.received))]


@contextmanager
def mock_target():
    with _Target() as target:
        Thread(target=target.serve_forever, args=[0.02]).start()
        try:
            yield target
        finally:
            target.shutdown()


def deliver(world):
    for cursor in outbox.due(load(world.repository)):
        outbox.deliver(world.repository, cursor.pk)
