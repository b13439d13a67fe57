"""Reading the repository's state."""

from ninja import Router

from orchestrata import facts
from orchestrata.api import replies
from orchestrata.api.auth import ApiRequest, repository_for
from orchestrata.rules.subjects import Subject, clean_key

router = Router(tags=["State"])


@router.get("/{repo}/state/{path:key}", response=replies.State)
def get_state(request: ApiRequest, repo: str, key: str) -> replies.State:
    """The committed value. What unlanded branches have written is listed apart."""
    repository, key = repository_for(request, repo), clean_key("key", key)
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
