"""What trunk would be without some promotions, and who could not stay on it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from heapq import heappop, heappush

from django.db.models import Q, QuerySet

from orchestrata.facts import checks, inference, pins
from orchestrata.facts.snapshots import Snapshot
from orchestrata.git import diffs, merges, trees
from orchestrata.models import Branch, Identity, Move, Pin, Repository
from orchestrata.rules.errors import Invalid
from orchestrata.rules.inference import by_branch, said
from orchestrata.rules.pins import PinKind
from orchestrata.rules.rollback import Retreat, Stranding
from orchestrata.rules.states import BranchState
from orchestrata.rules.subjects import Subject, SubjectKind
from orchestrata.rules.wording import listed


@dataclass(frozen=True)
class Step:
    """One branch taken off trunk, and the tree that this leaves."""

    branch: Branch
    tree: str


@dataclass(frozen=True)
class Plan:
    retreat: Retreat
    steps: Sequence[Step] = ()
    overruled: Sequence[Stranding] = ()


def plan(repository: Repository, targets: Sequence[Branch], accepted: Collection[str] = ()) -> Plan:
    whole = _plan(repository, targets, infers=True)
    if whole.retreat.skip_inferred in accepted:
        return replace(_plan(repository, targets, infers=False), overruled=whole.retreat.strandings)
    return whole


def _plan(repository: Repository, targets: Sequence[Branch], *, infers: bool) -> Plan:
    states = {target.pk: BranchState(target.state) for target in targets}
    if set(states.values()) != {BranchState.PROMOTED}:
        return Plan(Retreat(states, repository.halted))
    # A walk reverts dependents as it finds them, out of order. The last one finds nothing
    # new, so its steps are newest first and its pins were judged on the very tree to land.
    leaving, strandings = list(targets), []
    while (walk := _Walk(repository, infers).take_off(leaving)).strandings:
        leaving = list(walk.leaving.values())
        strandings += walk.strandings
    newest_first = [branch.pk for branch in sorted(leaving, key=lambda b: -b.landed_move)]
    collisions = trees.collisions(repository.git, repository.tip, walk.tree)
    conflicts = sorted({*walk.conflicts, *(path for path, _ in collisions)})
    results = checks.results(repository, walk.tree, newest_first)
    retreat = Retreat(
        states,
        repository.halted,
        strandings,
        conflicts,
        newest_first,
        bool(repository.checks),
        results,
    )
    return Plan(retreat, walk.steps)


def landed_by(repository: Repository, identity: Identity, since: datetime) -> list[Branch]:
    """What it wrote or promoted, and is still in effect."""
    if not 1970 <= since.year < 9999:
        raise Invalid("since", "Give a date from 1970 on.")
    moves = repository.moves.filter(kind=Move.Kind.PROMOTION, created_at__gte=since)
    theirs = moves.filter(Q(actor=identity) | Q(branch__authors=identity))
    landed = repository.branches.filter(pk__in=theirs.values("branch"), state=BranchState.PROMOTED)
    return list(landed.order_by("-landed_move"))


def _moves_after(branch: Branch, paths: Iterable[str]) -> QuerySet[Move]:
    digests = [Subject.file(path).digest for path in paths]
    touches = branch.repository.touches.filter(digest__in=digests, number__gt=branch.landed_move)
    return Move.objects.filter(pk__in=touches.values("move"))


def _names_since(branch: Branch, paths: Iterable[str]) -> set[str]:
    """Every name that these files have gone by since it landed."""
    git, names, fresh = branch.repository.git, set[str](), set(paths)
    while fresh:
        names |= fresh
        for move in _moves_after(branch, fresh):
            for pair in diffs.renames(git, move.parent, move.commit).items():
                if not names.isdisjoint(pair):
                    fresh.update(pair)
        fresh -= names
    return names


@dataclass
class _Walk:
    repository: Repository
    infers: bool
    leaving: dict[int, Branch] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    strandings: list[Stranding] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    _queue: list[tuple[int, int]] = field(default_factory=list)

    @property
    def tree(self) -> str:
        return self.steps[-1].tree if self.steps else self.repository.tip

    def take_off(self, branches: Iterable[Branch]) -> "_Walk":
        for branch in branches:
            self._enqueue(branch)
        while self._queue:
            done, before = len(self.steps), self.tree
            while self._queue:
                self._revert(self.leaving[heappop(self._queue)[1]])
            self._revalidate([step.branch for step in self.steps[done:]], before)
        return self

    def _enqueue(self, branch: Branch) -> None:
        self.leaving[branch.pk] = branch
        heappush(self._queue, (-branch.landed_move, branch.pk))

    def _strand(self, stranding: Stranding) -> None:
        self.strandings.append(stranding)
        if stranding.dependent not in self.leaving:
            self._enqueue(self.repository.branches.get(pk=stranding.dependent))

    def _revert(self, branch: Branch) -> None:
        merge = merges.revert(self.repository.git, branch.commit, onto=self.tree)
        if not merge.conflicts:
            self.steps.append(Step(branch, merge.tree))
        elif culprits := self._culprits(branch, merge.conflicts):
            reason = f"Changed the same lines of {listed(merge.conflicts)} later"
            for culprit in culprits:
                self._strand(Stranding(culprit, branch.pk, reason))
            self._enqueue(branch)
        else:
            self.conflicts += merge.conflicts
            self.steps.append(Step(branch, self.tree))

    def _culprits(self, branch: Branch, paths: Sequence[str]) -> list[int]:
        """The later promotions that would not have applied without this one."""
        git = self.repository.git
        names = _names_since(branch, paths)
        # The replay starts from a tree that still has the earlier work that was rolled back since.
        undoes_earlier = Move.objects.filter(branch__landed_move__lt=branch.landed_move)
        later = (Move.objects.in_effect() | undoes_earlier) & _moves_after(branch, names)
        tree, culprits = git.parents(branch.commit)[0], []
        for move in later:
            if move.branch_id in self.leaving:
                continue
            merge = merges.replay(git, before=move.parent, after=move.commit, onto=tree)
            if names.isdisjoint(merge.conflicts):
                tree = merge.tree
            elif move.branch_id and move.kind == Move.Kind.PROMOTION:
                culprits.append(move.branch_id)
        return culprits

    def _revalidate(self, gone: list[Branch], before: str) -> None:
        after = Snapshot(self.repository, self.tree, without=set(self.leaving))
        found = [
            Stranding(pin.dependent_id, provider, pin.reason, pin.pk)
            for pin, provider in dict(self._pins_at_stake(gone, before)).items()
            if pin.dependent_id not in self.leaving
            and not (pin.predicate and after.holds(pin.predicate))
        ]
        for stranding in [*found, *(self._uses_at_stake(gone, before) if self.infers else ())]:
            self._strand(stranding)

    def _uses_at_stake(self, gone: list[Branch], before: str) -> Iterator[Stranding]:
        for dependent, uses in by_branch(
            list(inference.broken_by(self.repository, before, self.tree))
        ):
            if dependent and dependent not in self.leaving:
                pin = Pin.objects.held().filter(dependent=dependent, provider__in=gone).first()
                provider = pin.provider_id if pin and pin.provider_id else gone[0].pk
                reason = f"Inferred from the code: uses {said(uses)}"
                yield Stranding(dependent, provider, reason, pin.pk if pin else None, inferred=True)

    def _pins_at_stake(self, gone: list[Branch], before: str) -> Iterator[tuple[Pin, int]]:
        """Each with the branch to blame. A pin can also fall to one that is not its provider."""
        ids = [branch.pk for branch in gone]
        writes = self.repository.writes.filter(branch__in=ids).values_list("kind", "name", "branch")
        writers = {Subject(SubjectKind(kind), name): branch for kind, name, branch in writes}
        # The revert follows files that were renamed since.
        for change in trees.changes(self.repository.git, before, self.tree):
            writers.setdefault(Subject.file(change.path), ids[0])
        blamed = {subject.digest: branch for subject, branch in writers.items()}
        for pin in pins.binding(self.repository, writers):
            yield pin, blamed[pin.digest]
        provided = Pin.objects.held().filter(
            provider__in=ids, dependent__state=BranchState.PROMOTED
        )
        for pin in provided.exclude(kind=PinKind.INFERRED):
            yield pin, pin.provider_id or ids[0]
