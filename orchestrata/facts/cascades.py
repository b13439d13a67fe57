"""Finding the landed branches that cannot stay on trunk without some others."""

from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from operator import attrgetter
from typing import Self

from orchestrata.facts import branches, pins
from orchestrata.facts.later_work import LaterWork
from orchestrata.facts.remainders import Remainder, Step
from orchestrata.facts.reverts import Reverts
from orchestrata.models import Branch, Pin, Repository
from orchestrata.rules.rollbacks import Need, Stranding
from orchestrata.rules.subjects import Subject


class Cascade:
    """One walk that reverts some branches, and each dependent that it finds on the way."""

    def __init__(self, repository: Repository, reverts: Reverts, infers: bool) -> None:
        self.left = Remainder(repository)
        self.leaving: dict[int, Branch] = {}
        self.strandings: list[Stranding] = []
        self.conflicts: list[str] = []
        self.outside_needs: list[Need] = []
        self._repository, self._reverts, self._infers = repository, reverts, infers
        self._queue: list[tuple[int, int]] = []

    def take_off(self, targets: Sequence[Branch]) -> Self:
        """Goes round until nothing more is stranded.

        Reading code is costly, so after the first round it waits until the pins strand nothing.
        """
        # Reading from the oldest on spares reading again for each older one.
        self._reverts.since(min(targets, key=attrgetter("landed_move")))
        for branch in targets:
            self._enqueue(branch)
        unread, before, is_first = list[Step](), self.left.tree, True
        while self._queue:
            steps = self._revert_queued()
            found = self._broken_pins(steps)
            unread += steps
            if is_first or not found:
                found += self._inferred([step.branch for step in unread], before, is_first)
                unread, before, is_first = [], self.left.tree, False
            self._strand(found)
        return self

    def _enqueue(self, branch: Branch) -> None:
        self.leaving[branch.pk] = branch
        heappush(self._queue, (-branch.landed_move, branch.pk))

    def _strand(self, strandings: Sequence[Stranding]) -> None:
        self.strandings += strandings
        new = {each.dependent for each in strandings} - self.leaving.keys()
        for branch in branches.several(self._repository, new):
            self._enqueue(branch)

    def _revert_queued(self) -> list[Step]:
        """Reverts the queued branches, newest first, after any that changed their lines."""
        done = len(self.left.steps)
        while self._queue:
            branch = self.leaving[heappop(self._queue)[1]]
            if self.left.put_back(branch, self._reverts.since(branch)):
                continue
            revert = self._reverts.of(branch, self.left.tree, self.leaving)
            if revert.dependents:
                self._strand(
                    [Stranding(pk, branch.pk, why) for pk, why in revert.dependents.items()]
                )
                self._enqueue(branch)
            else:
                self.conflicts += revert.conflicts
                self.left.become(revert.tree, without=branch)
        return self.left.steps[done:]

    def _broken_pins(self, steps: Sequence[Step]) -> list[Stranding]:
        return [
            Stranding(pin.dependent_id, provider, pin.reason, pin.pk)
            for pin, provider in dict(self._pins_at_stake(steps)).items()
            if pin.dependent_id not in self.leaving and not self._still_holds(pin)
        ]

    def _still_holds(self, pin: Pin) -> bool:
        return bool(pin.predicate and self.left.holds(pin.predicate, without=self.leaving))

    def _pins_at_stake(self, steps: Sequence[Step]) -> Iterator[tuple[Pin, int]]:
        """Yields each pin that the steps may break, with the id of the branch to blame.

        The branch to blame need not be the pin's provider.
        """
        gone = [step.branch for step in steps]
        # A merge follows files that were renamed since.
        writers = {Subject.file(path): step.branch.pk for step in steps for path in step.files}
        for branch in gone:
            writers |= dict.fromkeys(
                self._reverts.since(branch).subjects[branch.landed_move], branch.pk
            )
        blamed = {subject.digest: branch for subject, branch in writers.items()}
        for pin in pins.binding(self._repository, writers):
            yield pin, blamed[pin.digest]
        for branch in gone:
            yield from (
                (pin, branch.pk) for pin in self._reverts.since(branch).pins_provided[branch.pk]
            )

    def _inferred(self, gone: list[Branch], before: str, is_first: bool) -> list[Stranding]:
        """Returns the branches whose code needs what went with `gone`. Notes other such work."""
        later = LaterWork(self._repository, gone, before, self.left.tree, self.leaving)
        # The other needs are costly to find, so only a walk's first round looks for them. The last
        # walk takes everything off in that round, so none is missed.
        needs = later.uses() + (later.other_needs() if is_first else [])
        self.outside_needs += (each for each in needs if not each.branch)
        return [self._stranding(each, gone) for each in needs if each.branch and self._infers]

    def _stranding(self, need: Need, gone: list[Branch]) -> Stranding:
        pin = Pin.objects.held().filter(dependent=need.branch, provider__in=gone).first()
        provider = pin.provider_id if pin and pin.provider_id else gone[0].pk
        reason = f"Inferred from the code: {need.reason}"
        # Releasing a pin forgets the uses of names, but not what was found in any other way.
        pin_id = pin.pk if pin and need.is_indexed else None
        return Stranding(need.branch or 0, provider, reason, pin_id, inferred=True)
