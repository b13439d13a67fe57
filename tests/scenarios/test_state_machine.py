"""Random histories, checked after each step against a model that shares no code with the gate."""

import itertools
import json
from dataclasses import dataclass, field

from django.core.management import call_command
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from orchestrata.home import Home
from orchestrata.models import Event
from tests import invariants
from tests.world import Rejected, World

KEYS = st.sampled_from(["a", "b", "c.json"])
VALUES = st.sampled_from([1, 2])
PICK = st.integers(0, 5)
AUTHORS = st.sampled_from(["builder", "tester", "reviewer"])
BRIEFLY = settings(max_examples=15, stateful_step_count=25, suppress_health_check=list(HealthCheck))
LIVE = ("working", "proposed", "approved")


@dataclass
class Modelled:
    """A key that ends in .json is a file that holds its value. The others are state."""

    id: int
    ref: str
    assignee: str
    authors: set = field(default_factory=set)
    writes: dict = field(default_factory=dict)
    needs: dict = field(default_factory=dict)
    pinned: set = field(default_factory=set)


def need(key, value):
    return (
        {"file": key, "at": "v", "equals": value} if "." in key else {"state": key, "equals": value}
    )


class Gate(RuleBasedStateMachine):
    def __init__(self, world, seen):
        super().__init__()
        self.world, self.seen = world, seen
        self.branches, self.trunk, self.approver = {}, [], {}
        self.refusals, self.last_event = [], 0

    def attempt(self, call, *arguments, **options):
        try:
            return call(*arguments, **options)
        except Rejected as rejected:
            self.refusals.append((rejected.problem.event, rejected.problem.code))
            self.seen.add(rejected.problem.code)
            return None

    def pick(self, index, among=None):
        newest_first = list(among or self.branches.values())[::-1]
        return newest_first[index % len(newest_first)]

    def holder(self, branch):
        return getattr(self.world, branch.assignee)

    @initialize(key=KEYS, value=VALUES)
    def start_with_a_dependency(self, key, value):
        self.offer("builder", key, value, {})
        self.offer("tester", "b", 2, {key: value})

    @rule(by=AUTHORS)
    def dispatch(self, by):
        reply = getattr(self.world, by).start()
        self.branches[reply.id] = Modelled(reply.id, reply.ref, by)

    @rule(index=PICK, key=KEYS, value=VALUES)
    def write(self, index, key, value):
        branch = self.pick(index)
        holder = self.holder(branch)
        if "." not in key:
            if not self.attempt(holder.write, branch, key, value=value):
                return
        elif self.world.show(branch).state in LIVE:
            holder.push(branch, {key: json.dumps({"v": value, "by": branch.id})})
        else:
            return
        branch.writes[key] = value
        branch.authors.add(holder.name)

    @rule(index=PICK, needs=st.dictionaries(KEYS, VALUES, max_size=1))
    def propose(self, index, needs):
        branch = self.pick(index)
        requires = [need(*each) for each in needs.items()]
        if self.attempt(self.holder(branch).propose, branch, requires=requires):
            branch.needs = needs
            branch.authors.add(branch.assignee)

    @rule(by=AUTHORS, key=KEYS, value=VALUES, needs=st.dictionaries(KEYS, VALUES, max_size=1))
    def offer(self, by, key, value, needs):
        self.dispatch(by)
        self.write(0, key, value)
        self.propose(0, needs)

    @rule(index=PICK, on=PICK)
    def pin(self, index, on):
        branch, provider = self.pick(index), self.pick(on)
        if self.attempt(self.holder(branch).pin, branch, on=provider):
            branch.pinned.add(provider.id)

    @rule(index=PICK, by=st.sampled_from(["reviewer", "critic", "builder"]))
    def promote(self, index, by):
        shown = self.world.show(self.pick(index))
        if self.attempt(getattr(self.world, by).promote, shown, revision=shown.revision or 1):
            self.approver[shown.id] = by

    @rule()
    def promote_everything(self):
        for index in reversed(range(len(self.branches))):
            if self.world.show(self.pick(index)).state == "proposed":
                self.promote(index, "lead")

    @rule(index=PICK)
    def abandon(self, index):
        branch = self.pick(index)
        self.attempt(self.holder(branch).abandon, branch)

    @rule(index=PICK, cascade=st.booleans())
    def roll_back(self, index, cascade):
        branch = self.pick(index, self.trunk)
        agreed = self.world.lead.preview(branch).cascade if cascade else []
        self.attempt(self.world.lead.rollback, branch, cascade=agreed)

    @invariant()
    def the_promises_hold(self):
        self.world.run_jobs()
        for event in Event.objects.filter(pk__gt=self.last_event).order_by("pk"):
            self.last_event = event.pk
            self.seen.add(event.kind)
            self.follow(event)
        self.nothing_rests_on_what_was_retracted()
        recorded = Event.objects.filter(kind__endswith=".refused").values_list("pk", "code")
        assert list(recorded) == self.refusals

    def follow(self, event):
        branch = self.branches.get(event.branch_id)
        if event.kind == "branch.redispatched":
            for key in event.data["overwritten"]:
                del branch.writes[key]
        elif event.kind == "pin.broken":
            branch.pinned.discard(event.data["provider"])
        elif event.kind == "branch.rolled_back":
            self.trunk.remove(branch)
        elif event.kind == "branch.promoted":
            assert event.actor.name == self.approver[branch.id]
            assert event.actor.name not in branch.authors
            before = self.values(self.trunk)
            self.trunk.append(branch)
            assert branch.pinned <= {each.id for each in self.trunk}
            for pair in branch.needs.items():
                assert pair in before.items() or pair in branch.writes.items()

    def values(self, landed):
        return {key: value for branch in landed for key, value in branch.writes.items()}

    def nothing_rests_on_what_was_retracted(self):
        values, world = self.values(self.trunk), self.world
        found = {key: world.state(key).value for key in "ab" if world.state(key).exists}
        if "c.json" in world.files:
            found["c.json"] = json.loads(world.read("c.json"))["v"]
        assert found == values
        for position, branch in enumerate(self.trunk):
            for key, value in branch.needs.items():
                # A need that the branch itself overwrote had only to hold just before it.
                consumed = branch.writes.get(key, value) != value
                sources = [self.trunk[:position], self.trunk] if consumed else [self.trunk]
                assert value in [self.values(source).get(key) for source in sources]

    def teardown(self):
        invariants.check(self.world)


def test_random_histories_keep_the_promises(
    live_server, transactional_db, settings, tmp_path, monkeypatch
):
    folders, seen = (tmp_path / str(number) for number in itertools.count()), set()

    def fresh():
        call_command("flush", interactive=False)
        monkeypatch.setenv("ORCHESTRATA_HOME", str((folder := next(folders)) / "home"))
        settings.HOME = Home.open()
        return Gate(World(folder, live_server.url, in_process=True), seen)

    run_state_machine_as_test(fresh, settings=BRIEFLY)

    assert {"branch.promoted", "branch.rolled_back", "self_merge", "dangling_dependency"} <= seen
