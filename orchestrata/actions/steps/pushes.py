"""The bookkeeping after a push has moved a branch's ref."""

from orchestrata import facts
from orchestrata.actions.steps import authorship, neighbours, revisions, writes
from orchestrata.actions.steps.journal import record
from orchestrata.git import trees
from orchestrata.models import Branch, BranchCommit, EventKind, Identity, Intent


def finish(intent: Intent) -> None:
    repository, git = intent.repository, intent.repository.git
    branch = repository.branches.get(pk=intent.branch_ids[0])
    pusher = Identity.objects.get(pk=intent.actor_id or 0)
    fork = repository.fork_of(intent.new)
    head_move = facts.staleness.move_at(repository, fork) or 0
    lease = repository.new_lease()
    branch.update(head=intent.new, head_move=head_move, lease_expires_at=lease, due=True)
    revisions.outdate(branch, pusher)
    _note_commits(branch, pusher)
    authorship.adopt_carried_work(branch)
    changes = trees.changes(git, fork, branch.head)
    with neighbours.editing(branch):
        writes.set_files(branch, (change.path for change in changes))
    summary = f"{pusher} pushed {branch.head[:10]} to {branch}."
    record(EventKind.BRANCH_PUSHED, branch, summary, actor=pusher, head=branch.head)


def _note_commits(branch: Branch, pusher: Identity) -> None:
    repository = branch.repository
    branch.pushed_commits.update(contained=False)
    BranchCommit.objects.bulk_create(
        (
            BranchCommit(repository=repository, branch=branch, commit=commit, pusher=pusher)
            for commit in repository.git.commits_between(repository.tip, branch.head)
        ),
        update_conflicts=True,
        unique_fields=["branch", "commit"],
        update_fields=["contained"],
        batch_size=1000,
    )
