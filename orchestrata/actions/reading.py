"""Noting what a reviewer has read. The gate never looks at this, so it takes no lock."""

from contextlib import suppress

from django.db import OperationalError

from orchestrata.git import diffs, edits
from orchestrata.models import Branch, Identity, Revision, ViewedFile, Visit
from orchestrata.rules.edits import digest_of
from orchestrata.rules.errors import Invalid


def note_visit(branch: Branch, revision: Revision, reader: Identity) -> None:
    if branch.visits.filter(reader=reader, revision__gte=revision.number).exists():
        return
    # The page must open on a full disk too, and without the note it only shows more next time.
    with suppress(OperationalError):
        Visit.objects.bulk_create(
            [Visit(branch=branch, reader=reader, revision=revision.number)],
            update_conflicts=True,
            unique_fields=["branch", "reader"],
            update_fields=["revision"],
        )


def mark_viewed(
    branch: Branch, revision: Revision, reader: Identity, path: str, *, is_viewed: bool
) -> None:
    """Marks one file's change in the revision as read, or takes the file's marks away."""
    git = branch.repository.git
    files = diffs.files(git, revision.onto, revision.commit)
    if not (file := next((each for each in files if each.path == path), None)):
        raise Invalid("path", f"Revision {revision.number} does not change {path!r}.")
    if is_viewed:
        digest = digest_of(path, edits.of_file(git, file).hunks)
        mark = ViewedFile(task=branch.task, reader=reader, path=path, digest=digest)
        ViewedFile.objects.bulk_create([mark], ignore_conflicts=True)
    else:
        branch.task.viewed_files.filter(reader=reader, path=path).delete()
