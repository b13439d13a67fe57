"""Planning the gate's pull requests, and ending them. The poll does the same on the forge."""

import secrets
from collections.abc import Collection, Sequence
from typing import Any

from django.db.models import Q
from django.utils import timezone

from orchestrata import facts
from orchestrata.actions.steps import check_results, promotions, rollbacks
from orchestrata.actions.steps.events import record
from orchestrata.actions.steps.jobs import poll_soon
from orchestrata.actions.steps.lock import needs_lock
from orchestrata.facts.queue import Queue, QueueEntry
from orchestrata.facts.remainders import trees_after
from orchestrata.facts.rollbacks import RollbackPlan
from orchestrata.models import CheckRun, EventKind, GatePull, Repository, WaitingRollback
from orchestrata.rules import pull_texts
from orchestrata.rules.checks import Standing
from orchestrata.rules.forges import GATE_BRANCHES
from orchestrata.rules.states import BranchState

_AGAIN = "its checks are to run again, on a new commit"


@needs_lock
def drop_outdated(repository: Repository, queue: Queue) -> list[GatePull]:
    """Ends each pull request for work that should no longer land as it has it.

    Returns the promotions' that are left.
    """
    kept = []
    for pull in repository.gate_pulls.live().landing():
        is_promotion = pull.kind == GatePull.Kind.PROMOTION
        if not pull.remaining:
            end(pull, f"{repository.trunk} has moved")
        elif not (facts.gate_pulls.entries_in(pull, queue) if is_promotion else pull.rollback_id):
            end(pull, "its work has left the queue" if is_promotion else "it was called off")
        elif facts.gate_pulls.is_spent(pull):
            end(pull, _AGAIN)
        elif is_promotion:
            kept.append(pull)
    return kept


@needs_lock
def follow_queue(repository: Repository, queue: Queue) -> None:
    """Keeps a pull request for each tree that the forge's CI is to check, or that has passed."""
    wanted = [entries for _, entries in queue.trees_under_way] if repository.forge_checks else []
    if queue.passed and facts.queue.has_gathered(queue.passed):
        wanted.insert(0, queue.passed)
    kept = []
    for pull in drop_outdated(repository, queue):
        entries = facts.gate_pulls.entries_in(pull, queue)
        if entries in wanted or entries[-1].standing is Standing.PASSED:
            kept.append(pull)
            wanted = [each for each in wanted if each != entries]
        else:
            has_failed = entries[-1].standing.has_failed
            end(pull, "its checks failed" if has_failed else "another one has taken its place")
    for entries in wanted:
        # Nothing lands until a suspect is cleared or blamed, so it must never wait for room.
        if len(kept) < repository.parallel_checks or entries[0] in queue.suspects:
            kept.append(_plan_promotions(repository, entries, kept))


@needs_lock
def follow_rollback(waiting: WaitingRollback, plan: RollbackPlan, unchecked: bool) -> GatePull:
    """Returns the pull request that carries out the order as planned, which replaces any other."""
    repository, order = waiting.repository, (waiting.actor_id, waiting.reason, unchecked)
    for pull in repository.gate_pulls.live().filter(rollback=waiting):
        planned = [(each.pk, tree) for each, tree in trees_after(repository, plan.steps)]
        made = [(step["branch"], repository.git.tree_of(step["commit"])) for step in pull.remaining]
        made_for = (pull.actor_id, pull.steps[0]["reason"], pull.steps[0]["unchecked"])
        if (made, made_for) != (planned, order):
            end(pull, "the rollback was planned afresh")
        elif facts.gate_pulls.is_spent(pull):
            end(pull, _AGAIN)
        else:
            return pull
    steps = rollbacks.make_reverts(repository, plan, waiting.actor, waiting.reason, unchecked)
    items = [facts.gate_pulls.item(step.branch) for step in plan.steps]
    words = pull_texts.rollback(items, waiting.actor.name, waiting.reason)
    particulars = {"steps": steps, "actor": waiting.actor, "rollback": waiting}
    return _plan(repository, GatePull.Kind.ROLLBACK, steps[-1]["commit"], words, **particulars)


@needs_lock
def follow_checks(repository: Repository) -> None:
    """Keeps a pull request for each other tree that the forge's CI is to check."""
    wanted = {run.tree: run for run in facts.gate_pulls.runs_to_send(repository)}
    room = repository.parallel_checks
    for pull in repository.gate_pulls.live().filter(kind=GatePull.Kind.CHECK):
        if pull.tree not in wanted:
            end(pull, "nothing waits for its checks any more")
        elif facts.gate_pulls.is_spent(pull):
            end(pull, _AGAIN)
        else:
            del wanted[pull.tree]
            room -= 1
    for run in list(wanted.values())[: max(room, 0)]:
        if facts.gate_pulls.is_often_altered(repository, run.tree):
            run.repository = repository
            check_results.finish(run, "someone keeps closing or changing its pull request", "")
        else:
            _plan_check(repository, run)


@needs_lock
def end(pull: GatePull, why: str, *, is_given_up: bool = True) -> None:
    """Gives the pull request up, or notes that it has landed. The next poll clears it away."""
    repository = pull.repository
    if pull.state == GatePull.State.PLANNED:
        forget(pull)
        return
    pull.update(state=GatePull.State.ENDING, why_ended=why, ended_at=timezone.now(), retry_at=None)
    if pull.number and is_given_up and facts.forge_merges.unbooked(pull):
        summary = f"The gate gave up {pull}, as {why}."
        note(pull, EventKind.PULL_REQUEST_CANCELLED, summary)
    show_on_branches(pull)
    poll_soon(repository)


@needs_lock
def forget(pull: GatePull) -> None:
    pull.repository.git.delete_ref(pull.ref)
    pull.delete()


@needs_lock
def note(pull: GatePull, kind: EventKind, /, summary: str, **data: Any) -> None:
    """Records an event about the pull request, against the last branch that it holds."""
    repository, ids = pull.repository, pull.branch_ids
    about = facts.branches.one(repository, ids[-1]) if ids else repository
    record(kind, about, summary, number=pull.number, url=pull.url, branches=ids, **data)


@needs_lock
def show_on_branches(changed: GatePull) -> None:
    """Points each unlanded branch of a pull request at the shortest open one that holds it."""
    if changed.kind != GatePull.Kind.PROMOTION:
        return
    repository = changed.repository
    is_open = repository.gate_pulls.live().filter(kind=changed.kind).exclude(number=None)
    longest_first = sorted(is_open, key=lambda pull: -len(pull.remaining))
    shown = {step["branch"]: _link(pull) for pull in longest_first for step in pull.remaining}
    landed = (BranchState.PROMOTED, BranchState.ROLLED_BACK)
    for branch in repository.branches.filter(pk__in=changed.branch_ids).exclude(state__in=landed):
        if branch.lands_through != shown.get(branch.pk):
            branch.update(lands_through=shown.get(branch.pk))


@needs_lock
def credit(pull: GatePull, branch_ids: Collection[int]) -> None:
    """Notes that this is the pull request through which the branches land."""
    if pull.kind == GatePull.Kind.PROMOTION and pull.number:
        link = _link(pull) | {"waits_for": ""}
        pull.repository.branches.filter(pk__in=branch_ids).update(lands_through=link)


def _link(pull: GatePull) -> dict[str, Any]:
    return {"number": pull.number, "url": pull.url, "waits_for": pull.holdup}


def _plan_promotions(
    repository: Repository, entries: Sequence[QueueEntry], others: Sequence[GatePull]
) -> GatePull:
    # Sharing commits keeps a longer pull request a fast-forward once a shorter one has landed.
    shared = (facts.gate_pulls.steps_in_common(other, entries) for other in others)
    steps = max(shared, key=len, default=[])
    if len(steps) == len(entries) and _is_answered(repository, steps[-1]["commit"]):
        steps.pop()
    for entry in entries[len(steps) :]:
        parent = steps[-1]["commit"] if steps else repository.tip
        steps.append(
            {
                "branch": entry.branch.pk,
                "commit": promotions.commit(entry.branch, entry.tree, parent),
                "approval": facts.gate.approval_as_json(entry.branch.pk),
                "authored": entry.approval.revision.authored,
            }
        )
    items = [facts.gate_pulls.item(each.branch, each.approval.promoter.name) for each in entries]
    words = pull_texts.promotion(items)
    return _plan(repository, GatePull.Kind.PROMOTION, steps[-1]["commit"], words, steps=steps)


def _is_answered(repository: Repository, commit: str) -> bool:
    tree = repository.git.tree_of(commit)
    return repository.check_runs.filter(tree=tree, forge_commit=commit).exists()


def _plan_check(repository: Repository, run: CheckRun) -> None:
    git = repository.git
    parent = repository.tip if run.commit == repository.tip else git.parents(run.commit)[0]
    message = f"Check run {run.pk}\n\nOrchestrata-History: {facts.events.anchor(repository)}\n"
    tip = git.commit(run.tree, [parent], message, author="orchestrata", committer="orchestrata")
    words = pull_texts.check([facts.gate_pulls.item(branch) for branch in run.branches.all()])
    # Unapproved work is a draft, which cannot be merged. Some CI skips those, so the rest is not.
    approved = run.branches.filter(
        Q(state=BranchState.APPROVED) | Q(revision__lapsed_approval__tree=run.tree)
    )
    is_draft = not (run.is_for_landing or approved.exists())
    _plan(repository, GatePull.Kind.CHECK, tip, words, is_draft=is_draft)


def _plan(
    repository: Repository, kind: GatePull.Kind, tip: str, words: tuple[str, str], **fields: Any
) -> GatePull:
    pull = repository.gate_pulls.create(
        kind=kind,
        parent=repository.tip,
        tip=tip,
        tree=repository.git.tree_of(tip),
        branch_name=f"{GATE_BRANCHES}{secrets.token_hex(6)}",
        title=words[0],
        body=words[1],
        **fields,
    )
    repository.git.keep(pull.ref, tip)
    poll_soon(repository)
    return pull
