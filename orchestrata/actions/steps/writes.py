"""Keeping a branch's rows in the writes table."""

from collections.abc import Iterable

from orchestrata.actions.steps.lock import needs_lock
from orchestrata.models import Branch, Write
from orchestrata.rules.subjects import Subject, SubjectKind


@needs_lock
def set_files(branch: Branch, paths: Iterable[str]) -> None:
    branch.writes.filter(kind=SubjectKind.FILE).delete()
    add_files(branch, paths)


@needs_lock
def add_files(branch: Branch, paths: Iterable[str]) -> None:
    rows = (_row(branch, Subject.file(path)) for path in paths)
    Write.objects.bulk_create(rows, ignore_conflicts=True, batch_size=1000)


@needs_lock
def set_key(branch: Branch, key: str, encoded: str) -> None:
    drop_keys(branch, [key])
    _row(branch, Subject.state(key), encoded).save()


@needs_lock
def drop_keys(branch: Branch, keys: Iterable[str]) -> None:
    branch.writes.filter(digest__in=[Subject.state(key).digest for key in keys]).delete()


def _row(branch: Branch, subject: Subject, encoded: str = "") -> Write:
    write = Write(repository=branch.repository, branch=branch, encoded=encoded)
    write.subject = subject
    return write
