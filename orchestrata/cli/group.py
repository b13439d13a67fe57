from typing import Annotated

import typer

from orchestrata.cli import describing
from orchestrata.cli.output import AsJson, CommandError, emit
from orchestrata.cli.remote import Id, connected, parsed

app = typer.Typer(help="Fan work out to parallel branches.", no_args_is_help=True)


@app.command()
def plan(
    file: Annotated[
        typer.FileBinaryRead, typer.Argument(help="The plan in JSON, or - for standard input.")
    ],
    as_json: AsJson = False,
) -> None:
    """Dispatch a group."""
    example = '{"requirement": "…", "policy": "all_or_nothing", "members": […]}'
    if not isinstance(body := parsed("The plan", file.read(), example), dict):
        raise CommandError(f"The plan must be one object, like {example}.")
    with connected(as_json) as client:
        found = client.plan_group(body)
        emit(as_json, found, *describing.group(found))


@app.command()
def show(group: Id, as_json: AsJson = False) -> None:
    """Show a group's members, flags, values and merge node."""
    with connected(as_json) as client:
        found = client.group(group)
        emit(as_json, found, *describing.group(found))
