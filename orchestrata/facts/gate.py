"""Everything that the gate needs to know about one branch."""

from dataclasses import dataclass, field, replace

from orchestrata.facts import staleness, state
from orchestrata.git import merges, trees
from orchestrata.models import Approval, Branch, Revision
from orchestrata.rules import gate, paths
from orchestrata.rules.gate import Attempt, Candidate
from orchestrata.rules.identity import Actor
from orchestrata.rules.refusals import Refusal
from orchestrata.rules.staleness import Drift
from orchestrata.rules.states import BranchState


@dataclass(frozen=True)
class Case:
    """The facts to judge, and the tree that would land if the gate allowed it now."""

    candidate: Candidate
    drift: Drift = field(default_factory=Drift)
    tree: str = ""


def load(branch: Branch) -> Case:
    candidate = on_record(branch)
    revision = branch.revision
    if not branch.in_review or revision is None:
        return Case(candidate)

    repository, git = branch.repository, branch.repository.git
    landing = merges.replay(git, before=revision.onto, after=revision.commit, onto=repository.tip)
    drift = staleness.of_branch(branch).with_conflicts(landing.conflicts)
    if drift:
        candidate = replace(candidate, overtaken={**candidate.overtaken, revision.number: drift})
    # A stale revision is judged as it was made, since a conflicted merge says nothing true.
    before, after = (revision.onto, revision.commit) if drift else (repository.tip, landing.tree)
    changed = [change.path for change in trees.changes(git, before, after)]
    candidate = replace(
        candidate,
        is_empty=not changed and not _changes_state(branch, revision),
        human_paths=paths.matching(repository.human_paths, changed),
        collisions=list(trees.collisions(git, before, after)),
    )
    return Case(candidate, drift, landing.tree)


def approved_attempt(branch: Branch) -> Attempt:
    approval = Approval.objects.select_related("promoter", "revision").get(branch=branch)
    return Attempt(approval.promoter.actor, approval.revision.number, frozenset(approval.accepted))


def blockers(branch: Branch, candidate: Candidate) -> list[Refusal]:
    return gate.blockers(candidate, accepted_on(branch))


def accepted_on(branch: Branch) -> frozenset[str]:
    """The findings that the standing approval accepted, which no longer block."""
    approved = branch.state == BranchState.APPROVED
    approval = Approval.objects.filter(branch=branch).first() if approved else None
    return frozenset(approval.accepted if approval else ())


def barred_principals(branch: Branch) -> set[str]:
    """Who may not promote the branch. Makes no query when its authors are prefetched."""
    barred = [*(author.actor for author in branch.authors.all()), _barred_requester(branch)]
    return {actor.principal for actor in barred if actor}


def on_record(branch: Branch) -> Candidate:
    history = list(branch.revisions.values_list("number", "overtaken_by", "replaced"))
    handed_over = branch.revision.handed_over if branch.revision else None
    return Candidate(
        branch=branch.pk,
        state=BranchState(branch.state),
        revision=branch.revision.number if branch.revision else None,
        authors=[author.actor for author in branch.authors.all()],
        barred_requester=_barred_requester(branch),
        halted=branch.repository.halted,
        overtaken={number: Drift.from_json(drift) for number, drift, _ in history if drift},
        replaced_up_to=max((number for number, _, replaced in history if replaced), default=0),
        flags=branch.task.flag_texts,
        handed_over=None if handed_over is None else frozenset(handed_over),
    )


def _barred_requester(branch: Branch) -> Actor | None:
    return None if branch.repository.requester_may_promote else branch.task.requester.actor


def _changes_state(branch: Branch, revision: Revision) -> bool:
    """Writing a value that trunk already has still counts: it gives the key a second source."""

    def exists(key: str) -> bool:
        write = state.committed(branch.repository, key)
        return bool(write and write.encoded)

    return any(encoded or exists(key) for key, encoded in revision.state_writes.items())
