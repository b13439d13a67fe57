"""Comparing a revision's lines with trunk's history, its own commits and the work it continues.

Most revisions meet no move on their files and no rollback, and then nothing here reads a file.
"""

from orchestrata.facts import completeness, erasure
from orchestrata.facts.landings import Landing
from orchestrata.facts.provenance import Ground
from orchestrata.models import Branch
from orchestrata.rules import erasure as rules
from orchestrata.rules.content import Content, Veto
from orchestrata.rules.erasure import Undo


def of(landing: Landing, ground: Ground) -> Content:
    """Returns what the revision erases, may erase, takes back and lacks, and whose work it has."""
    branch, sources = landing.branch, landing.revision.source_list
    ids = [each.branch for each in sources if each.is_continued and each.veto is Veto.ROLLED_BACK]
    continued = list(Branch.objects.filter(pk__in=ids)) if ids else []
    rollbacks = [each.rollback_move for each in continued]
    builds_on = [owner.landed_move for owner in ground.carried]

    erased = erasure.since_its_start(landing, builds_on, rollbacks)
    undone, in_doubt = erased.certain, erased.possible
    taken_back: list[Undo] = []
    if recent := erasure.recent_moves(landing):
        judged = {*rollbacks, *(each.move for each in undone)}
        taken = [each for each in erasure.taken_back(landing, recent) if each.number not in judged]
        # Moves after the branch's start were judged above. If the revision takes one back and it
        # was not found erased, that was the author's choice.
        taken_back = [
            Undo.of(each, each.paths) for each in taken if each.number <= branch.start_move
        ]
        is_old = bool(undone) or any(each.places for each in sources)
        if taken and rules.is_snapshot(taken, landing.edits, branch.task.paths, is_old=is_old):
            undone, taken_back = sorted([*undone, *taken_back], key=lambda each: each.move), []
        in_doubt += erasure.stale_copies(landing, recent)
    if ground.carried:
        named = {each.branch for each in undone}
        undone += (each for each in erasure.of_providers(landing) if each.branch not in named)
    lacks = completeness.lacks(landing, ground, continued)
    return Content(undone, lacks, sources, taken_back, in_doubt)
