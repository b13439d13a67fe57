"""An operator's actions on repositories. With no actor, the caller is the server's own shell."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings
from django.db import transaction

from orchestrata.actions.lock import locked
from orchestrata.actions.operators import require_operator
from orchestrata.actions.steps import moves
from orchestrata.actions.steps.journal import mark_due, record
from orchestrata.git import importing
from orchestrata.git.repository import GitRepository
from orchestrata.models import EventKind, Identity, Move, Repository
from orchestrata.models.repositories import BRANCH_REFS
from orchestrata.rules.errors import Invalid
from orchestrata.rules.identity import clean_name
from orchestrata.rules.settings import clean_setting


def add_repository(
    actor: Identity | None, name: str, source: str, *, trunk: str | None = None
) -> Repository:
    require_operator(actor, "add a repository")
    name = clean_name("name", name)
    folder = settings.HOME.repository(name)
    _require_unused(name, folder)
    source = source.strip()
    source = str(Path(source).expanduser()) if source.startswith("~/") else source
    trunk = importing.choose_trunk(source, trunk)
    if f"refs/heads/{trunk}/".startswith(BRANCH_REFS):
        raise Invalid("trunk", f"{trunk!r} is where agents' branches go. Rename it in the source.")
    with TemporaryDirectory(dir=folder.parent, prefix=".importing-") as scratch:
        copy = Path(scratch) / folder.name
        importing.clone(source, trunk, copy)
        tip = str(GitRepository(copy).read_ref(f"refs/heads/{trunk}"))
        with settings.HOME.lock("repositories"), transaction.atomic():
            _require_unused(name, folder)
            repository = Repository.objects.create(
                name=name, trunk=trunk, imported_commit=tip, tip=tip
            )
            shown = importing.without_credentials(source)
            summary = f"{name} was imported from {shown}, with {trunk} at {tip[:10]}."
            record(EventKind.REPOSITORY_ADDED, repository, summary, actor=actor, commit=tip)
            copy.rename(folder)
    return repository


def configure(repository: Repository, actor: Identity | None, values: dict[str, Any]) -> None:
    require_operator(actor, "change settings")
    cleaned = {key: clean_setting(key, value) for key, value in values.items()}
    with locked(repository, actor), transaction.atomic():
        for key, value in cleaned.items():
            if (old := getattr(repository, key)) != value:
                repository.update(**{key: value})
                record(
                    EventKind.REPOSITORY_CONFIGURED,
                    repository,
                    f"{key} of {repository} changed from {old} to {value}.",
                    actor=actor,
                    key=key,
                    old=old,
                    value=value,
                )
                mark_due(repository, repository.branches.all())


def resume(repository: Repository, actor: Identity | None) -> None:
    """End a halt, adopting trunk as it stands."""
    require_operator(actor, "resume a repository")
    with locked(repository, actor), transaction.atomic():
        if not repository.halted:
            raise Invalid("name", f"{repository} is not halted, so there is nothing to resume.")
        for commit in _outside_commits(repository):
            moves.advance(repository, Move.Kind.OUTSIDE, commit, actor=actor)
        repository.update(halted="")
        mark_due(repository, repository.branches.all())
        summary = f"{repository} was resumed, with {repository.trunk} at {repository.tip[:10]}."
        record(
            EventKind.REPOSITORY_RESUMED, repository, summary, actor=actor, commit=repository.tip
        )


def _outside_commits(repository: Repository) -> list[str]:
    git = repository.git
    found = git.read_ref(repository.trunk_ref)
    if found is None:
        git.write_ref(repository.trunk_ref, repository.tip)
        return []
    if git.is_ancestor(repository.tip, found):
        return git.commits_between(repository.tip, found, first_parent=True)
    # History was rewritten. Earlier moves name commits that only this ref now keeps.
    git.write_ref(f"refs/orchestrata/rewritten/{repository.last_move}", repository.tip)
    return [found]


def _require_unused(name: str, folder: Path) -> None:
    if Repository.objects.filter(name__iexact=name).exists():
        raise Invalid("name", f"There is already a repository {name!r}. Choose another name.")
    if folder.exists():
        raise Invalid("name", f"{folder} exists, but this database does not know it. Move it away.")
