"""State, pins and rollback."""

from ninja import Query, Router

from orchestrata import facts
from orchestrata.actions import pin as pinning
from orchestrata.actions import rollback
from orchestrata.api import bodies, replies
from orchestrata.api.auth import ApiRequest
from orchestrata.api.branches import reply
from orchestrata.models import Repository
from orchestrata.queries import listings
from orchestrata.queries import rollback as previews
from orchestrata.rules.subjects import Subject, clean_key

router = Router(tags=["Provenance"])


@router.get("/{repo}/state/{path:key}", response=replies.State)
def get_state(request: ApiRequest, repo: str, key: str) -> replies.State:
    """The committed value. What unlanded branches have written is listed apart."""
    repository, key = Repository.objects.named(repo), clean_key("key", key)
    write = facts.state.committed(repository, key)
    return replies.State(
        exists=bool(write and write.encoded),
        value=write.value if write else None,
        branch=write.branch_id if write else None,
        speculative=[
            replies.PendingValue(branch=one.branch_id, exists=bool(one.encoded), value=one.value)
            for one in facts.state.speculative(repository, Subject.state(key))
        ],
    )


@router.post("/{repo}/branches/{int:id}/pins", response=replies.Branch)
def pin(request: ApiRequest, repo: str, id: int, body: bodies.Pin) -> replies.Branch:
    """Build the branch on a provider's work, and land it only after that provider."""
    repository = Repository.objects.named(repo)
    pinning.pin(repository, id, request.auth, body.on)
    return reply(repository, id)


@router.post("/{repo}/pins/{int:id}/release", response=replies.Pin)
def release_pin(request: ApiRequest, repo: str, id: int, body: bodies.Reason) -> replies.Pin:
    """For a human reviewer, or for the dependent's assignee before it lands."""
    return replies.Pin.of(
        pinning.release(Repository.objects.named(repo), id, request.auth, body.reason)
    )


@router.get("/{repo}/branches/{int:id}/rollback", response=replies.RollbackPreview)
def preview_rollback(request: ApiRequest, repo: str, id: int) -> replies.RollbackPreview:
    """What rolling the branch back would meet. `cascade` is its dependents, newest first."""
    return _preview(previews.of_branch(Repository.objects.named(repo), id))


@router.post("/{repo}/branches/{int:id}/rollback", response=replies.Branch)
def roll_back(request: ApiRequest, repo: str, id: int, body: bodies.Rollback) -> replies.Branch:
    """Revert a promoted branch with a new commit, unless that would strand a dependent."""
    repository = Repository.objects.named(repo)
    rollback.roll_back(repository, id, request.auth, body.reason, cascade=body.cascade)
    return reply(repository, id)


@router.get("/{repo}/rollback", response=replies.RollbackPreview)
def preview_identity_rollback(
    request: ApiRequest, repo: str, query: Query[bodies.Landings]
) -> replies.RollbackPreview:
    """`cascade` is all that an identity wrote or promoted since a date, with its dependents."""
    return _preview(
        previews.of_identity(Repository.objects.named(repo), query.identity, query.since)
    )


@router.post("/{repo}/rollback", response=list[replies.Branch])
def roll_back_identity(
    request: ApiRequest, repo: str, body: bodies.IdentityRollback
) -> list[replies.Branch]:
    """Roll back exactly the set that the preview showed, all or nothing."""
    repository = Repository.objects.named(repo)
    gone = rollback.roll_back_identity(
        repository,
        request.auth,
        body.reason,
        identity=body.identity,
        since=body.since,
        cascade=body.cascade,
    )
    return [
        replies.Branch.of(branch) for branch in listings.branches(repository).filter(pk__in=gone)
    ]


def _preview(preview: previews.Preview) -> replies.RollbackPreview:
    return replies.RollbackPreview(
        blockers=preview.blockers,
        cascade=preview.cascade,
        strandings=list(preview.plan.retreat.strandings),
    )
