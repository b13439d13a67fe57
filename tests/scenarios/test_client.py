from urllib.request import OpenerDirector

import pytest

from orchestrata import client as python_client
from orchestrata.api import replies as served
from orchestrata.client import Client, DanglingDependencyError, RefusedError
from orchestrata.client import replies as typed
from orchestrata.rules.refusals import Code
from tests.world import FLAG_ON


def test_a_refusal_raises_the_class_of_its_code(world):
    flag = world.builder.offer(state={"feature.flag": True})
    branch = world.tester.offer({"a": ""}, requires=[FLAG_ON])

    with pytest.raises(DanglingDependencyError) as caught:
        Client(world.url, world.reviewer.token, "app").promote(branch.id, 1)

    assert caught.value.refusals[0]["branches"] == [flag.id]


@pytest.mark.parametrize("code", Code)
def test_every_code_has_a_class(code):
    assert issubclass(getattr(python_client, f"{code.title().replace('_', '')}Error"), RefusedError)


@pytest.mark.parametrize("name", ["Branch", "CheckRun", "Event", "Group", "Notice", "Pin", "State"])
def test_the_clients_types_match_the_servers(name):
    assert getattr(typed, name).__annotations__.keys() == getattr(served, name).model_fields.keys()


def test_a_write_whose_reply_is_lost_is_retried_and_acts_once(world, monkeypatch):
    send, sent = OpenerDirector.open, []

    def losing_the_first_reply(opener, request, **options):
        sent.append(send(opener, request, **options))
        if len(sent) == 1:
            sent[0].close()
            raise ConnectionResetError
        return sent[-1]

    monkeypatch.setattr(OpenerDirector, "open", losing_the_first_reply)

    task = Client(world.url, world.builder.token, "app").dispatch("Add retries")

    assert (len(sent), task["id"]) == (2, world.repository.tasks.get().pk)
