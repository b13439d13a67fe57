"""Works out, for branches that exist already, what the content guard keeps on each."""

from typing import Any

from django.db import migrations
from django.db.models import F, Max
from django.db.models.functions import Least

_NOES = ("branch.changes_requested", "branch.abandoned", "branch.rolled_back")


def fill(apps: Any, _editor: Any) -> None:
    branches, events, moves, repositories = (
        apps.get_model("orchestrata", name).objects
        for name in ("Branch", "Event", "Move", "Repository")
    )
    branches.update(start_move=Least(F("dispatch_move"), F("head_move")))
    branches.filter(state__in=("proposed", "approved")).update(due=True)
    for branch, number in moves.filter(kind="rollback").values_list("branch", "number"):
        branches.filter(pk=branch).update(rollback_move=number)
    noes = events.filter(kind__in=_NOES, actor__kind="human").order_by("pk")
    for branch, human in dict(noes.values_list("branch", "actor")).items():
        branches.filter(pk=branch).update(vetoed_by=human)
    for repository in repositories.all():
        its = branches.filter(repository=repository)
        repositories.filter(pk=repository.pk).update(
            last_rollback=its.aggregate(last=Max("rollback_move"))["last"] or 0,
            vetoes=its.filter(vetoed_by__isnull=False).count(),
            # Traces are read from git, which the gate does when it first needs them.
            is_traced=False,
        )


class Migration(migrations.Migration):
    dependencies = [("orchestrata", "0006_content_guard")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
