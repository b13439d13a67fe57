"""A reviewer's commands, and the history."""

from typing import Annotated

import typer

from orchestrata.cli import describing
from orchestrata.cli.output import AsJson, emit, table
from orchestrata.cli.remote import BranchArgument, Id, connected, parse_id, show, which

app = typer.Typer()

Revision = Annotated[int, typer.Option(help="The revision that you reviewed.")]
Accept = Annotated[list[str] | None, typer.Option(help="The token of a refusal to overrule.")]


@app.command()
def promote(
    revision: Revision,
    branch: BranchArgument = None,
    accept: Accept = None,
    reason: str = "",
    as_json: AsJson = False,
) -> None:
    """Approve a revision, and land it as soon as the gate allows."""
    with connected(as_json) as client:
        show(
            as_json,
            client.promote(which(client, branch), revision, accept=accept or (), reason=reason),
        )


@app.command("request-changes")
def request_changes(branch: Id, comment: str, revision: Revision, as_json: AsJson = False) -> None:
    """Send a revision back to its author."""
    with connected(as_json) as client:
        show(as_json, client.request_changes(branch, revision, comment))


@app.command()
def rollback(
    branch: Id,
    reason: str = "",
    preview: Annotated[
        bool, typer.Option("--preview", help="Only show what it would meet.")
    ] = False,
    cascade: Annotated[
        str, typer.Option(metavar="IDS", help="The preview's dependents, as in 7,5.")
    ] = "",
    accept: Accept = None,
    as_json: AsJson = False,
) -> None:
    """Take a promoted branch off trunk, unless that would strand a dependent."""
    agreed = [parse_id(each) for each in cascade.replace(",", " ").split()]
    if not (preview or reason.strip()):
        raise typer.BadParameter("Give --reason, or --preview to only look.")
    with connected(as_json, rolling_back=branch) as client:
        if not preview:
            show(as_json, client.rollback(branch, reason, cascade=agreed, accept=accept or ()))
            return
        found = client.preview_rollback(branch)
    lines = [f"{each['detail']} {each['hint']}" for each in found["blockers"]] or [
        "Nothing is in its way."
    ]
    if pins := ", ".join(str(each["pin"]) for each in found["strandings"] if each["pin"]):
        lines.append(f"The pins that hold it, for `orchestrata release`: {pins}.")
    too = f" --cascade {','.join(map(str, found['cascade']))}" if found["cascade"] else ""
    too += "".join(
        f" --accept {each['accept']}" for each in found["blockers"] if each["code"] == "conflict"
    )
    emit(as_json, found, *lines, f"Next: orchestrata rollback {branch} --reason TEXT{too}")


@app.command()
def release(pin: Id, reason: Annotated[str, typer.Option()], as_json: AsJson = False) -> None:
    """Release a pin, on the record."""
    with connected(as_json) as client:
        emit(as_json, client.release(pin, reason), f"Released pin {pin}.")


@app.command()
def cancel(task: Id, reason: Annotated[str, typer.Option()], as_json: AsJson = False) -> None:
    """End a task, so that the same work may be dispatched again."""
    with connected(as_json) as client:
        found = client.cancel(task, reason)
        emit(as_json, found, *describing.task(found))


@app.command()
def events(
    kind: Annotated[str | None, typer.Option(help="One kind, or `refusals`.")] = None,
    code: str | None = None,
    actor: str | None = None,
    branch: Annotated[int | None, typer.Option(parser=parse_id, metavar="ID")] = None,
    after: Annotated[int | None, typer.Option(help="Only events after this id.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=500)] = 100,
    as_json: AsJson = False,
) -> None:
    """Show the latest events. With --json, one page of the API, from the oldest."""
    filters = {"kind": kind, "code": code, "actor": actor, "branch": branch, "after": after}
    with connected(as_json) as client:
        if as_json:
            emit(as_json, client.get("/events", limit=limit, **filters))
            return
        rows = [
            [str(each["id"]), each["at"][:19], each["kind"], " ".join(each["summary"].split())]
            for each in client.get("/events", limit=limit, latest=True, **filters)["items"]
        ]
        emit(as_json, None, *(table(rows) or ["No event matches."]))
