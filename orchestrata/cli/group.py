from typing import Annotated

import typer

from orchestrata.cli import describing
from orchestrata.cli.output import AsJson, CommandError, emit
from orchestrata.cli.remote import Id, connected, parsed, show_list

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


@app.command("list")
def list_groups(as_json: AsJson = False) -> None:
    """List the groups."""
    with connected(as_json) as client:
        found = list(client.groups())
    rows = [[str(g["id"]), g["state"], describing.headline(g["requirement"])] for g in found]
    show_list(as_json, found, rows, "There is no group.")


@app.command()
def show(group: Id, as_json: AsJson = False) -> None:
    """Show a group's members, flags, values and merge node."""
    with connected(as_json) as client:
        found = client.group(group)
        emit(as_json, found, *describing.group(found))
