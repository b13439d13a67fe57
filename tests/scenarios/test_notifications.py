import json
import socket
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from apprise.plugins.custom_json import NotifyJSON
from apprise.plugins.pushover import NotifyPushover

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


def test_a_long_notification_is_split_to_fit_and_loses_nothing(world, target, monkeypatch):
    monkeypatch.setattr(NotifyJSON, "body_maxlen", NotifyPushover.body_maxlen)
    world.configure(notify=[target.url])
    offered = [world.builder.offer({f"f{n}": ""}, requirement=f"{n} ü " * 20) for n in range(12)]

    notifications.send(world.repository)

    assert max(map(len, target.received)) <= 1024
    links = [word for part in target.received for word in part.split() if "/branches/" in word]
    assert [int(link.rpartition("/")[2]) for link in links] == [each.id for each in offered]
    assert not notifications.unsent(world.repository).exists()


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
