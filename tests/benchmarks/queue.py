"""Simulates a day's approvals under four ways to run a queue. No server takes part.

python -m tests.benchmarks.queue [DAYS]
"""

import heapq
import statistics
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import count
from random import Random

from orchestrata.rules import speculation
from orchestrata.rules.checks import CheckState, Result, Standing, standing
from orchestrata.rules.queue import MAX_BATCH


@dataclass(frozen=True)
class Load:
    hours: float = 8
    per_hour: float = 100
    check_minutes: float = 10
    culprits: float = 0.05
    flakes: float = 0.02


class Day:
    """The clock, the CI and the queue. A tree is the set of branches that it has.

    A strategy is a subclass whose `act` takes one step, and says whether to act again at once.
    """

    def __init__(self, seed, load):
        self.load, arriving, self.chance = load, Random(seed), Random(f"flakes {seed}")
        self.approved_at, now = [], 0
        while (now := now + arriving.expovariate(load.per_hour / 60)) < 60 * load.hours:
            self.approved_at.append(now)
        self.culprits = {
            n for n, _ in enumerate(self.approved_at) if arriving.random() < load.culprits
        }
        self.now, self.trunk, self.waiting = 0, frozenset(), []
        self.outcomes, self.running, self.order = defaultdict(list), {}, count()
        self.agenda = [(at, next(self.order), n) for n, at in enumerate(self.approved_at)]
        self.waits, self.tally = [], Counter()

    def play(self):
        while self.agenda:
            self.now, ticket, subject = heapq.heappop(self.agenda)
            if isinstance(subject, int):
                self.waiting.append(subject)
            elif self.running.get(subject) == ticket:
                del self.running[subject]
                is_flake = self.chance.random() < self.load.flakes
                self.outcomes[subject].append(not is_flake and not subject & self.culprits)
            while self.act():
                pass
        assert not self.waiting
        return self

    def trees(self, branches):
        return [self.trunk.union(branches[:n]) for n in range(1, len(branches) + 1)]

    def standing(self, tree, retries=0):
        outcomes = self.outcomes.get(tree, [])
        if tree in self.running:
            return standing([Result("ci", CheckState.PENDING, attempt=len(outcomes) + 1)], 1)
        states = [CheckState.PASSED if each else CheckState.FAILED for each in outcomes[-1:]]
        return standing([Result("ci", each, "", len(outcomes), retries) for each in states], 1)

    def run_only(self, trees):
        self.running = {tree: ticket for tree, ticket in self.running.items() if tree in trees}
        for tree in trees:
            if tree not in self.running:
                self.running[tree] = ticket = next(self.order)
                heapq.heappush(self.agenda, (self.now + self.load.check_minutes, ticket, tree))
                self.tally["runs"] += 1

    def land(self, branches):
        self.trunk = self.trunk.union(branches)
        assert self.outcomes[self.trunk][-1]
        self.waits += [self.now - self.approved_at[each] for each in branches]
        self.waiting = [each for each in self.waiting if each not in self.trunk]
        return True

    def send_back(self, branch):
        self.waiting.remove(branch)
        self.tally["sent back wrongly"] += branch not in self.culprits
        return True


class Speculation(Day):
    slots = 8

    def act(self):
        line, suspects = list(self.waiting), []
        while line and self.standing(self.trunk | {line[0]}, retries=1).has_failed:
            suspects.append(line.pop(0))
        alone, trees = [self.trunk | {each} for each in suspects], self.trees(line[:MAX_BATCH])
        plan = speculation.plan(
            *([self.standing(tree, retries=1) for tree in group] for group in (alone, trees)),
            self.slots,
        )
        if plan.land:
            return self.land(line[: plan.land])
        if plan.blame is not None:
            return self.send_back(suspects[plan.blame])
        wanted = [*(alone[at] for at in plan.retry), *(trees[n - 1] for n in plan.check)]
        assert len(wanted) <= self.slots
        return self.run_only(wanted)


class Halving(Day):
    """One batch at a time, which is halved after a failure."""

    batch = MAX_BATCH

    def act(self):
        trees = self.trees(self.waiting[: self.batch])
        standings = [self.standing(tree) for tree in trees]
        if self.running or not trees:
            return False
        if Standing.PASSED in standings:
            return self.land(self.waiting[: standings.index(Standing.PASSED) + 1])
        failed = standings.index(Standing.FAILED) + 1 if Standing.FAILED in standings else 0
        if failed == 1:
            return self.send_back(self.waiting[0])
        return self.run_only([trees[failed // 2 - 1]])


class Serial(Halving):
    batch = 1


class Window(Day):
    """Zuul's way, with its default sizes: a run for each branch, on top of those ahead of it.

    The window grows by one with each landing, and halves with each failure. Branches behind a
    failed one start again without it at once.
    """

    size, floor = 20, 3

    def act(self):
        tree, wanted = self.trunk, []
        for at, branch in enumerate(self.waiting[: self.size]):
            found = self.standing(tree | {branch})
            if at == 0 and found is Standing.PASSED:
                self.size += 1
                return self.land([branch])
            if at == 0 and found is Standing.FAILED:
                self.size = max(self.floor, self.size // 2)
                return self.send_back(branch)
            if found is not Standing.FAILED:
                tree |= {branch}
                wanted += [tree] * (found is not Standing.PASSED)
        return self.run_only(wanted)


STRATEGIES = (Serial, Halving, Window, Speculation)


def figures(strategy, load, days):
    played = [strategy(seed, load).play() for seed in range(days)]
    waits = statistics.quantiles([wait for day in played for wait in day.waits], n=20)
    approvals = sum(len(day.approved_at) for day in played)
    per_hundred = {
        name: round(100 * sum(day.tally[name] for day in played) / approvals, 1)
        for name in ("runs", "sent back wrongly")
    }
    return {"median minutes": round(waits[9]), "95th percentile": round(waits[18]), **per_hundred}


if __name__ == "__main__":
    for load in (Load(), Load(per_hour=30)):
        print(load)
        for strategy in STRATEGIES:
            print(f"  {strategy.__name__}", figures(strategy, load, int((*sys.argv, 5)[1])))
