"""The refs and commits that the server advertises to a git client before a push."""

from orchestrata.git import transport
from orchestrata.models import Identity, Repository
from orchestrata.rules.states import LIVE

RECENT_MOVES = 200


def advertisement(repository: Repository, pusher: Identity) -> bytes:
    git, live = (
        repository.git,
        repository.branches.filter(state__in=LIVE).only("base", "head", "repository"),
    )
    theirs = list(live if pusher.is_human else live.filter(assignee=pusher))
    # Read the refs from git, since a crash can leave them ahead of the database, and git checks a
    # push against the real refs.
    refs = {
        ref: git.read_ref(ref) for ref in (repository.trunk_ref, *(branch.ref for branch in theirs))
    }
    recent = repository.moves.order_by("-number").values_list("parent", flat=True)[:RECENT_MOVES]
    known = {repository.imported_commit, *recent, *(branch.base for branch in theirs)}
    existing = {ref: commit for ref, commit in refs.items() if commit}
    return transport.advertise_for_push(existing or {repository.trunk_ref: repository.tip}, known)
