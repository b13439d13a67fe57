"""What is left of trunk while a rollback takes promotions off it, one after another."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from orchestrata.facts import staleness
from orchestrata.facts.snapshots import Snapshot
from orchestrata.git import trees
from orchestrata.git.trees import TreeEntry
from orchestrata.models import Branch, Pin, Repository
from orchestrata.rules.pins import PinKind
from orchestrata.rules.predicates import Predicate
from orchestrata.rules.states import BranchState
from orchestrata.rules.subjects import Subject


@dataclass(frozen=True)
class Step:
    """One branch taken off trunk, with what that makes of each file that it changes."""

    branch: Branch
    files: Mapping[str, TreeEntry]
    # The whole tree that is left, if a merge made it.
    tree: str = ""


class Aftermath:
    """What trunk's moves have touched since a promotion, and the pins that rest on them.

    It is read in bulk, since a query for each branch would take most of a cascade's time.
    """

    def __init__(self, repository: Repository, first: int) -> None:
        self.first = first
        self.subjects: defaultdict[int, list[Subject]] = defaultdict(list)
        self.moves_on: defaultdict[Subject, list[int]] = defaultdict(list)
        for touch in staleness.touches_after(repository, first - 1):
            self.subjects[touch.move].append(touch.subject)
            self.moves_on[touch.subject].append(touch.move)
        self.pins_provided: defaultdict[int | None, list[Pin]] = defaultdict(list)
        landed = repository.pins.filter(
            provider__landed_move__gte=first, dependent__state=BranchState.PROMOTED
        )
        for pin in landed.held().exclude(kind=PinKind.INFERRED):
            self.pins_provided[pin.provider_id].append(pin)
        # A revert of these files must not bring back the lines that were rolled back since.
        gone = repository.writes.filter(branch__rollback_move__gt=first)
        self.rolled_back = set(gone.values_list("name", flat=True))


class Remainder:
    """Trunk's tree without some promotions. A tree is written only when it is asked for."""

    def __init__(self, repository: Repository) -> None:
        self.steps: list[Step] = []
        self._repository, self._git = repository, repository.git
        self._tree = self._git.tree_of(repository.tip)
        self._files: dict[str, TreeEntry] = {}
        self._put_back: set[int] = set()

    @property
    def tree(self) -> str:
        self._write()
        return self._tree

    def holds(self, predicate: Predicate, without: Collection[int]) -> bool:
        """Whether the predicate holds here, with the state writes of `without` taken back."""
        subject = predicate.subject
        # The files that are not written yet can empty a folder, so any other path needs the tree.
        if subject.is_file and subject.name not in self._files:
            self._write()
        snapshot = Snapshot(self._repository, self._tree, without=without, files=self._files)
        return snapshot.holds(predicate)

    def become(self, tree: str, without: Branch) -> None:
        files = {each.path: each.after for each in trees.changes(self._git, self.tree, tree)}
        self.steps.append(Step(without, files, tree))
        self._tree = tree

    def put_back(self, branch: Branch, since: Aftermath) -> bool:
        """Takes the branch off by putting its files back as they were, if that needs no merge.

        It needs none if all later work on those files was taken off in this way, and no rollback
        has touched them since.
        """
        number, files = branch.landed_move, {}
        for subject in (each for each in since.subjects[number] if each.is_file):
            later = {move for move in since.moves_on[subject] if move > number}
            if not later <= self._put_back or subject.name in since.rolled_back:
                return False
            if not (earlier := self._before(branch, subject.name)):
                return False
            files[subject.name] = earlier
        self._files |= files
        self._put_back.add(number)
        self.steps.append(Step(branch, files))
        return True

    def _write(self) -> None:
        if self._files:
            self._tree, self._files = trees.with_entries(self._git, self._tree, self._files), {}

    def _before(self, branch: Branch, path: str) -> TreeEntry | None:
        """Returns the file as it was before the branch, if it is still as the branch left it.

        A file that the branch removed gives None, as its folder may have moved or its name been
        taken. So does a name with an escape in it, which may stand for either of two files.
        """
        git = self._git
        was = trees.entry(git, git.parents(branch.commit)[0], path)
        became = trees.entry(git, branch.commit, path)
        now = self._files.get(path) or trees.entry(git, self._tree, path)
        is_plain = became.exists and not (was.is_folder or became.is_folder or "\\x" in path)
        return was if is_plain and now == became else None


def trees_after(repository: Repository, steps: Iterable[Step]) -> Iterator[tuple[Branch, str]]:
    """Yields each step's branch, with the tree that is left without it and those before it."""
    tree = repository.tip
    for step in steps:
        tree = step.tree or trees.with_entries(repository.git, tree, step.files)
        yield step.branch, tree
