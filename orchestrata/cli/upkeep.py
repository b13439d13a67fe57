"""An operator's commands on the whole home."""

from pathlib import Path

import typer

from orchestrata.cli.home import opened_home
from orchestrata.cli.output import AsJson, emit

app = typer.Typer()


@app.command()
def verify(as_json: AsJson = False) -> None:
    """Check git, the database and the history's chain against each other."""
    with opened_home():
        from django.conf import settings

        from orchestrata.actions import verify as verifying
        from orchestrata.actions.backup import holds_anything

        faults = verifying.verify()
        empty = f"Nothing is stored in {settings.HOME.path}, so there was nothing to check."
        verdict = "Everything agrees." if holds_anything() else empty
    emit(as_json, {"ok": not faults, "faults": faults}, *(faults or [verdict]))
    raise typer.Exit(1 if faults else 0)


@app.command()
def backup(file: Path, as_json: AsJson = False) -> None:
    """Write everything to one file, consistently, while the server runs. It holds secrets."""
    with opened_home():
        from orchestrata.actions.backup import back_up

        skipped = back_up(file.resolve())
    omissions = (
        f"Skipped commit {commit} of {name}: the history records it, but git no longer has it."
        for name, commits in skipped.items()
        for commit in commits
    )
    emit(as_json, {"file": str(file), "skipped": skipped}, *omissions, f"Backed up to {file}.")


@app.command()
def restore(file: Path, as_json: AsJson = False) -> None:
    """Fill an empty home and database from a backup."""
    with opened_home(migrate=False):
        from orchestrata.actions import backup as backups

        backups.restore(file)
    emit(as_json, {"file": str(file)}, f"Restored {file}. `orchestrata verify` checks it.")
