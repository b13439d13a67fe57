from django.db.models import QuerySet

from orchestrata.models import Branch, Repository
from orchestrata.models.prepared import prepared
from orchestrata.rules.errors import NotFound


def one(repository: Repository, branch_id: int) -> Branch:
    for branch in _branch(repository.pk, branch_id) if branch_id < 2**63 else ():
        branch.repository = branch.task.repository = repository
        return branch
    raise NotFound(f"{repository} has no branch #{branch_id}.")


@prepared
def _branch(repository: int, branch_id: int) -> QuerySet[Branch]:
    found = Branch.objects.filter(repository=repository, pk=branch_id)
    return found.select_related("task", "assignee", "revision")
