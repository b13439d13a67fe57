import json
import socket

import pytest
from apprise.plugins.custom_json import NotifyJSON
from apprise.plugins.pushover import NotifyPushover

from orchestrata.consumers import CONSUMERS
from orchestrata.rules.errors import Invalid
from tests.targets import deliver, mock_target
from tests.world import FLAG_ON, eventually

notifications = next(each for each in CONSUMERS if each.name == "notifications")


@pytest.fixture
def target():
    with mock_target() as server:
        yield server


def test_what_needs_a_human_is_sent_once_from_when_a_target_is_set(world, target):
    flag = world.land(state={"feature.flag": True}, requirement="Before")
    world.configure(notify=[target.url])
    world.land({"a": ""}, requires=[FLAG_ON], requirement="Tell @everyone")
    world.refused(world.reviewer.rollback, flag)

    deliver(world)
    deliver(world)

    (message,) = target.received
    assert (message.count("was routed"), message.count("would strand")) == (1, 1)
    assert f"/r/app/branches/{flag.id}" in message
    assert "@everyone" not in message
    assert "s3cret" not in json.dumps(world.events())


def test_a_long_notification_is_split_to_fit_and_loses_nothing(world, target, monkeypatch):
    monkeypatch.setattr(NotifyJSON, "body_maxlen", NotifyPushover.body_maxlen)
    world.configure(notify=[target.url])
    offered = [world.builder.offer({f"f{n}": ""}, requirement=f"{n} ü " * 20) for n in range(12)]

    deliver(world)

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
