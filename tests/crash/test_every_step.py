"""A real SIGKILL at each durable step of a promotion, a cascade and a recovery."""

import itertools
import os
import signal

import pytest
from django.db import connection

from orchestrata.actions import due_work, promotions, rollbacks
from orchestrata.actions.verify import verify
from orchestrata.git.repository import GitRepository
from tests.crash.test_promotion import on_trunk_update


def in_a_worker(action, die_at=None):
    """Runs it in a process of its own. Says whether it was acknowledged."""
    connection.close()
    if connection.vendor == "postgresql":
        connection.close_pool()
    if not (child := os.fork()):
        try:
            os.setsid()
            _die_at_step(die_at)
            action()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0


def _die_at_step(chosen):
    """The steps are either side of each commit and each move of a ref, and every eighth write."""
    steps, writes = itertools.count(), itertools.count(1)

    def step():
        if next(steps) == chosen:
            os.kill(os.getpid(), signal.SIGKILL)

    def around(function):
        def wrapped(*arguments, **options):
            step()
            result = function(*arguments, **options)
            step()
            return result

        return wrapped

    def on_write(execute, sql, *rest):
        if not sql.startswith("SELECT") and next(writes) % 8 == 0:
            step()
        return execute(sql, *rest)

    connection.commit = around(connection.commit)
    connection.execute_wrappers.append(on_write)
    GitRepository.write_ref = around(GitRepository.write_ref)


class Promotion:
    def __init__(self, world, name):
        self.world, self.name = world, name
        self.branch = world.builder.offer({name: ""}, {name: 1})

    def run(self):
        promotions.promote(self.world.repository, self.branch.id, self.world.reviewer.identity, 1)

    def effects(self):
        world = self.world
        moves = world.repository.moves.filter(branch=self.branch.id).count()
        return {moves, int(self.name in world.files), int(world.state(self.name).exists)}


class Cascade:
    def __init__(self, world, name):
        self.world, self.name = world, name
        self.provider = world.land(state={name: 1})
        self.dependent = world.land({name: ""}, requires=[{"state": name, "exists": True}])

    def run(self):
        order = rollbacks.Order(self.world.reviewer.identity, "Bad", [self.dependent.id])
        rollbacks.roll_back(self.world.repository, self.provider.id, order)

    def effects(self):
        world, undone = self.world, self.world.repository.moves.filter(kind="rollback")
        moves = {undone.filter(branch=each.id).count() for each in (self.provider, self.dependent)}
        return {*moves, int(self.name not in world.files), int(not world.state(self.name).exists)}


def assert_whole(world, change, acknowledged):
    """All of it happened once, or none of it did and it was not acknowledged."""
    assert verify() == []
    world.run_jobs()
    assert change.effects() in ([{1}] if acknowledged else [{0}, {1}])
    assert not world.repository.halted


@pytest.mark.parametrize("kind", [Promotion, Cascade])
def test_the_worker_dies_at_each_step(world, kind):
    for step in itertools.count():
        change = kind(world, f"step{step}")
        acknowledged = in_a_worker(change.run, die_at=step)
        assert_whole(world, change, acknowledged)
        if acknowledged:
            break
    assert step > 5


@pytest.mark.parametrize("kind", [Promotion, Cascade])
def test_the_recovery_dies_at_each_step(world, kind):
    for step in itertools.count():
        change = kind(world, f"step{step}")
        on_trunk_update(world, "committed", "kill -KILL 0")
        assert not in_a_worker(change.run)
        recovered = in_a_worker(lambda: due_work.process_due(world.repository), die_at=step)
        assert_whole(world, change, acknowledged=True)
        if recovered:
            break
    assert step > 2


@pytest.mark.parametrize("kind", [Promotion, Cascade])
def test_git_the_worker_or_both_die_as_the_ref_moves(world, kind):
    victims = {"git": "$PPID", "worker": "$(ps -o ppid= -p $PPID)", "both": "0"}
    for phase, victim in itertools.product(("prepared", "committed"), victims):
        change = kind(world, f"{phase}-{victim}")
        on_trunk_update(world, phase, f"kill -KILL {victims[victim]}")
        acknowledged = in_a_worker(change.run)
        assert acknowledged == ((phase, victim) == ("committed", "git"))
        assert_whole(world, change, acknowledged)


@pytest.mark.parametrize("victim", ["$PPID", "0"], ids=["git", "both"])
def test_git_dies_again_in_the_recovery(world, victim):
    change = Promotion(world, "a")
    on_trunk_update(world, "prepared", "kill -KILL 0")
    in_a_worker(change.run)
    on_trunk_update(world, "prepared", f"kill -KILL {victim}")

    in_a_worker(lambda: due_work.process_due(world.repository))

    assert_whole(world, change, acknowledged=True)
