"""An operator's actions on repositories. With no actor, the caller is the server's own shell."""

import json
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings
from django.db import transaction

from orchestrata.actions.lock import locked
from orchestrata.actions.operators import require_operator
from orchestrata.actions.sandboxing import hidden_from_checks
from orchestrata.actions.steps import outbox, trunk_health
from orchestrata.actions.steps.events import record
from orchestrata.actions.steps.jobs import mark_due
from orchestrata.actions.steps.lock import unpublished
from orchestrata.consumers import notifications
from orchestrata.facts import check_suggestions, files
from orchestrata.git import importing
from orchestrata.git.remotes import Progress, TransferWatch, without_credentials
from orchestrata.git.repository import GitRepository
from orchestrata.models import CheckRun, EventKind, Identity, Repository
from orchestrata.models.repositories import BRANCH_REFS, changelogs
from orchestrata.rules import settings as rules
from orchestrata.rules.check_definitions import Check, clean_check, edited
from orchestrata.rules.errors import Invalid
from orchestrata.rules.identities import clean_name
from orchestrata.rules.path_matches import require_plausible
from orchestrata.sandbox import bubblewrap

# A file in an import's scratch folder, so that any process of the server can stop the import.
_CANCELLED = "cancelled"


def add_repository(
    actor: Identity | None,
    name: str,
    source: str,
    *,
    trunk: str | None = None,
    upstream: bool = False,
    progress: Progress | None = None,
) -> Repository:
    require_operator(actor, "add a repository")
    name = clean_name("name", name)
    folder = settings.HOME.repository(name)
    _require_unused(name, folder)
    source = source.strip()
    source = str(Path(source).expanduser()) if source.startswith("~/") else source
    source = str(Path(source).resolve()) if source and Path(source).exists() else source
    shown = without_credentials(source)
    with TemporaryDirectory(
        dir=folder.parent, prefix=_scratch_prefix(actor), ignore_cleanup_errors=True
    ) as scratch:
        copy = Path(scratch) / folder.name
        watch = TransferWatch(settings.UPSTREAM_TIMEOUT, progress, Path(scratch, _CANCELLED).exists)
        trunk = importing.choose_trunk(source, trunk, watch)
        if f"refs/heads/{trunk}/".startswith(BRANCH_REFS):
            problem = f"{trunk!r} is where agents' branches go. Rename it in the source."
            raise Invalid("trunk", problem)
        if upstream:
            importing.require_pushable(source, trunk)
        importing.clone(source, trunk, copy, watch, upstream=upstream)
        tip = str(GitRepository(copy).read_ref(f"refs/heads/{trunk}"))
        with settings.HOME.lock("repositories"), transaction.atomic():
            _require_unused(name, folder)
            repository = Repository.objects.create(
                name=name,
                trunk=trunk,
                imported_commit=tip,
                tip=tip,
                upstream=shown if upstream else "",
            )
            summary = f"{name} was imported from {shown}, with {trunk} at {tip[:10]}."
            with unpublished(repository):
                record(EventKind.REPOSITORY_ADDED, repository, summary, actor=actor, commit=tip)
                outbox.match_cursors(repository)
            copy.rename(folder)
    return repository


def cancel_imports(actor: Identity) -> None:
    """Stops the imports that this operator has under way."""
    require_operator(actor, "cancel an import")
    for scratch in (settings.HOME.path / "repositories").glob(f"{_scratch_prefix(actor)}*"):
        with suppress(FileNotFoundError):
            (scratch / _CANCELLED).touch()


def _scratch_prefix(actor: Identity | None) -> str:
    return f".importing-{actor.pk if actor else 'shell'}-"


def configure(
    repository: Repository,
    actor: Identity | None,
    values: dict[str, Any],
    *,
    seen: dict[str, Any] | None = None,
    as_typed: bool = False,
) -> None:
    """Validates and saves the settings in `values`, and records an event for each change.

    `seen` holds the values that the caller was shown, so that a newer change is not overwritten.
    `as_typed` saves paths that look like slips instead of questioning them.
    """
    require_operator(actor, "change settings")
    trunk = files.on_trunk(repository)
    cleaned = {key: rules.clean_setting(key, value, trunk) for key, value in values.items()}
    for definition in cleaned.get("checks", []):
        if "run" in definition:
            bubblewrap.require_usable(Check(**definition), hidden_from_checks())
    if not as_typed:
        # The default patterns name files that most repositories lack, so they count as saved.
        known = _current(repository) | {"union_paths": [*repository.union_paths, *changelogs()]}
        rules.question_new_paths(cleaned, known, trunk)
        _question_setup_files(repository, "checks", cleaned.get("checks", []))
    notifications.require_understood(cleaned.get("notify", []))
    with locked(repository, actor), transaction.atomic():
        rules.require_as_seen(cleaned, seen or {}, _current(repository))
        for key, value in cleaned.items():
            if getattr(repository, key) != value:
                _change(repository, actor, key, value)


def save_check(
    repository: Repository,
    actor: Identity,
    given: dict[str, Any] | None,
    *,
    replacing: str,
    seen: str,
    as_typed: bool = False,
) -> None:
    """Adds a check, replaces the one named `replacing`, or with no `given` removes that one."""
    require_operator(actor, "change settings")
    new = None if given is None else clean_check("checks", given)
    if new and "run" in new:
        bubblewrap.require_usable(Check(**new), hidden_from_checks())
    if new and not as_typed:
        _question_setup_files(repository, "setup_files", [new])
    with locked(repository, actor), transaction.atomic():
        checks = edited(repository.checks, new, replacing=replacing, seen=seen)
        if checks != repository.checks:
            _change(repository, actor, "checks", checks)


def _question_setup_files(repository: Repository, field: str, checks: list[dict[str, Any]]) -> None:
    """Questions a likely slip, which would leave every run with a set-up that is out of date."""
    if wanted := [pattern for check in checks for pattern in check.get("setup_files", ())]:
        suggested = [offer.check for offer in check_suggestions.load(repository)]
        known = {
            p for check in (*repository.required_checks, *suggested) for p in check.setup_files
        }
        added = [pattern for pattern in wanted if pattern not in known]
        require_plausible({field: added}, files.on_trunk(repository))


def _current(repository: Repository) -> dict[str, Any]:
    return {key: getattr(repository, key) for key in rules.SETTINGS}


def _change(repository: Repository, actor: Identity | None, key: str, value: Any) -> None:
    old, new = rules.shown(key, getattr(repository, key)), rules.shown(key, value)
    repository.update(**{key: value})
    summary = f"{key} of {repository} changed from {json.dumps(old)} to {json.dumps(new)}."
    record(
        EventKind.REPOSITORY_CONFIGURED,
        repository,
        summary,
        actor=actor,
        key=key,
        old=old,
        value=new,
    )
    if key == "checks":
        wanted = [check.digest for check in repository.required_checks]
        unfinished = CheckRun.objects.unfinished().filter(repository=repository)
        unfinished.exclude(digest__in=wanted).update(superseded=True)
        trunk_health.update(repository)
    outbox.match_cursors(repository)
    mark_due(repository, repository.branches.all())


def _require_unused(name: str, folder: Path) -> None:
    if Repository.objects.filter(name__iexact=name).exists():
        raise Invalid("name", f"There is already a repository {name!r}. Choose another name.")
    if folder.exists():
        raise Invalid("name", f"{folder} exists, but this database does not know it. Move it away.")
