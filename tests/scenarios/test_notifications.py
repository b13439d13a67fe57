import json
import socket
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from orchestrata.actions import notifications
from orchestrata.rules.errors import Invalid
from tests.world import FLAG_ON, eventually


@pytest.fixture
def target():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.received.append(sent["message"])
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.url = [], f"json://127.0.0.1:{server.server_port}/s3cret"
        Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_what_needs_a_human_is_sent_once_from_when_a_target_is_set(world, target):
    flag = world.land(state={"feature.flag": True}, requirement="Before")
    world.configure(notify=[target.url])
    world.land({"a": ""}, requires=[FLAG_ON], requirement="Tell @everyone")
    world.refused(world.reviewer.rollback, flag)

    notifications.send(world.repository)
    notifications.send(world.repository)

    (message,) = target.received
    assert (message.count("was routed"), message.count("would strand")) == (1, 1)
    assert f"/r/app/branches/{flag.id}" in message
    assert "@everyone" not in message
    assert "s3cret" not in json.dumps(world.events())


def test_a_target_that_apprise_does_not_know_is_refused(world):
    with pytest.raises(Invalid, match="target 1"):
        world.configure(notify=["pigeon://coop"])


def test_a_dead_target_delays_nothing(served_world):
    world = served_world
    with socket.create_server(("127.0.0.1", 0)) as silent:
        world.configure(notify=[f"json://127.0.0.1:{silent.getsockname()[1]}/?rto=600"])
        provider = world.builder.offer({"a": ""})
        silent.settimeout(60)
        with silent.accept()[0]:
            dependent = world.reviewer.promote(
                world.tester.pin(world.tester.offer({"b": ""}), provider)
            )
            world.reviewer.promote(provider)

            assert eventually(lambda: world.show(dependent).state == "promoted")
