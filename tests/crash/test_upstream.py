import httpx
import pytest

from tests import invariants
from tests.world import TRUNK, World, eventually


def test_a_kill_after_the_upstream_accepted_promotes_once(server, tmp_path):
    world = World(tmp_path, server.url, in_process=False, upstream=True)
    branch = world.builder.offer({"a": ""}, state={"k": 1})
    world.upstream.hook("post-receive", f'rm "$0"; kill -KILL -{server.process.pid}')

    with pytest.raises(httpx.TransportError):
        world.reviewer.promote(branch)
    server.kill()
    accepted = world.upstream.git("rev-parse", TRUNK)
    assert accepted != world.tip
    later = world.push_upstream({"b": ""})
    server.start()

    assert eventually(lambda: world.reviewer.get().commit == later)
    assert (world.show(branch).commit, world.state("k").value) == (accepted, 1)
    assert [move.kind for move in world.repository.moves.all()] == ["promotion", "outside"]
    invariants.check(world)
