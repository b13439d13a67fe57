"""The `orchestrata` command. Django is imported only inside the commands that need it."""

import sys

import typer

from orchestrata.cli import author, connecting, group, identity, repo, reviewer, serving, upkeep
from orchestrata.cli.output import CommandError

app = typer.Typer(
    help="A merge gate for many coding agents on one git repository.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(serving.app)
app.add_typer(repo.app, name="repo")
app.add_typer(identity.app, name="identity")
app.add_typer(upkeep.app)
app.add_typer(author.app)
app.add_typer(reviewer.app)
app.add_typer(group.app, name="group")
app.add_typer(connecting.app)


def main() -> None:
    try:
        app(prog_name="orchestrata")
    except CommandError as error:
        error.show(as_json="--json" in sys.argv)
        sys.exit(1)
