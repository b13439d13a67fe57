"""Who supplies each of a branch's preconditions."""

from dataclasses import dataclass, replace
from hashlib import sha256

from orchestrata.facts import builds, commits, snapshots, state
from orchestrata.facts.snapshots import Snapshot, reading_of
from orchestrata.git import trees
from orchestrata.models import Branch, Move, Pin, Repository
from orchestrata.rules.predicates import Predicate
from orchestrata.rules.provenance import Provenance, Standing


@dataclass(frozen=True)
class Ground:
    """What a revision stands on: trunk with its pinned providers, before and after it."""

    before: Snapshot
    after: Snapshot
    pinned: list[int]
    carried: list[Branch]


def standings(branch: Branch, ground: Ground) -> list[Standing]:
    """Returns, for each of the branch's preconditions, whether it holds and who supplies it."""
    return [_standing(branch, row.predicate, ground) for row in branch.precondition_list]


def readings(branch: Branch, snapshot: Snapshot) -> str:
    """Returns a digest of the values that the branch's preconditions read on the snapshot."""
    found = [snapshot.read(row.predicate) for row in branch.precondition_list]
    return sha256(ascii(found).encode()).hexdigest()


def after_landing(repository: Repository, pin: Pin) -> Standing:
    """How a landed branch's precondition stands on trunk now."""
    predicate, trunk = Predicate(pin.encoded), snapshots.trunk(repository)
    found = trunk.describe(predicate)
    if not trunk.holds(predicate):
        last = repository.touches.filter(digest=pin.digest).latest("number").move
        return Standing(predicate, Provenance.NONE, found=f"{found}, since {last.in_words}")
    if (provider := provider_on_trunk(repository, predicate)) in (None, pin.dependent_id):
        return Standing(predicate, Provenance.OWN if provider else Provenance.BASE, found=found)
    return Standing(predicate, Provenance.COMMITTED, (provider or 0,), found)


def provider_on_trunk(repository: Repository, predicate: Predicate) -> int | None:
    """Returns the id of the promoted branch that made the predicate true, or None if none did.

    Call it only for a predicate that holds on trunk.
    """
    if predicate.subject.is_file:
        return _file_provider(repository, predicate)
    provider = None
    for write in state.history(repository, predicate.subject.name):
        if not predicate.holds(reading_of(write.encoded)):
            return provider
        provider = write.branch_id
    return None if predicate.holds(reading_of("")) else provider


def _standing(branch: Branch, predicate: Predicate, ground: Ground) -> Standing:
    trunk, survives = snapshots.trunk(branch.repository), ground.after.holds(predicate)
    standing = Standing(
        predicate,
        Provenance.NONE,
        found=trunk.describe(predicate),
        once=predicate.is_once(survives_own_writes=survives),
    )
    if trunk.holds(predicate) and (not ground.pinned or ground.before.holds(predicate)):
        if provider := provider_on_trunk(branch.repository, predicate):
            return replace(standing, provenance=Provenance.COMMITTED, providers=(provider,))
        return replace(standing, provenance=Provenance.BASE)

    siblings = _siblings(branch, predicate)
    if ground.pinned and ground.before.holds(predicate):
        pinned = [sibling for sibling in siblings if sibling in ground.pinned] or ground.pinned
        return replace(
            standing, provenance=Provenance.SPECULATIVE, providers=tuple(pinned), pinned=True
        )
    if survives and not any(owner.pk in siblings for owner in ground.carried):
        return replace(standing, provenance=Provenance.OWN, found=ground.after.describe(predicate))
    if unpinned := [sibling for sibling in siblings if sibling not in ground.pinned]:
        return replace(standing, provenance=Provenance.SPECULATIVE, providers=tuple(unpinned))
    return replace(standing, found=ground.after.describe(predicate))


def _siblings(branch: Branch, predicate: Predicate) -> list[int]:
    """Returns the ids of the other unlanded branches whose writes would make the predicate true."""
    repository = branch.repository
    writes = state.speculative(repository, predicate.subject).exclude(branch=branch)
    if not predicate.subject.is_file:
        return [write.branch_id for write in writes if predicate.holds(reading_of(write.encoded))]
    writers = repository.branches.filter(pk__in=writes.values("branch"))
    found = [writer for writer in writers if _supplies(writer, predicate)]
    # A branch that merely carries a supplier's commits is not itself a supplier.
    return [one.pk for one in found if not set(commits.carried(one)) & set(found)]


def _supplies(sibling: Branch, predicate: Predicate) -> bool:
    """Whether the file predicate holds on the sibling's head, and still would on merging trunk.

    The head alone is no proof, as it could meet the predicate just by being older than trunk. If
    the file conflicts in the merge, the head decides.
    """
    repository = sibling.repository
    if not sibling.head or not Snapshot(repository, sibling.head).holds(predicate):
        return False
    merge = builds.stack(repository, [sibling]).merge
    conflicted = predicate.subject.name in merge.conflicts
    return conflicted or Snapshot(repository, merge.tree).holds(predicate)


def _file_provider(repository: Repository, predicate: Predicate) -> int | None:
    """Finds the branch that made a file predicate true.

    Takes the file's moves back, newest first, until the predicate fails.
    """
    git, path, tree = repository.git, predicate.subject.name, repository.tip
    touches = repository.touches.filter(digest=predicate.subject.digest)
    moves = Move.objects.in_effect().filter(pk__in=touches.values("move"))
    for move in moves.order_by("-number").iterator(chunk_size=50):
        earlier = move.parent
        if trees.entry(git, tree, path) != trees.entry(git, move.commit, path):
            reverted = repository.merger.replay(
                before=move.commit, after=move.parent, onto=tree, reverting=True
            )
            earlier = move.parent if path in reverted.conflicts else reverted.tree
        if not Snapshot(repository, tree := earlier).holds(predicate):
            return move.branch_id
    return None
