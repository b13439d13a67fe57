"""A reviewer's commands."""

from typing import Annotated

import typer

from orchestrata.cli import describing
from orchestrata.cli.output import AsJson, emit
from orchestrata.cli.remote import (
    Accept,
    BranchArgument,
    Id,
    Wait,
    connected,
    exit_if_timed_out,
    parsed,
    show,
    show_list,
    which,
)

app = typer.Typer()

Revision = Annotated[int, typer.Option(help="The revision that you reviewed.")]


@app.command()
def inbox(wait: Wait = 0, as_json: AsJson = False) -> None:
    """List the branches that wait for your decision."""
    with connected(as_json) as client:
        found = client.inbox(wait=wait)
    rows = [
        [
            f"#{b['id']}",
            f"revision {b['revision']}",
            b["assignee"],
            describing.headline(b["summary"]),
        ]
        for b in found
    ]
    show_list(as_json, found, rows, "Nothing waits for your decision.")
    exit_if_timed_out(wait, found)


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
def request_changes(
    branch: Id,
    comment: str,
    revision: Revision,
    line_comment: Annotated[
        list[str] | None, typer.Option(help="In JSON: path, comment, and perhaps line and side.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Send a revision back to its author."""
    example = """'{"path": "app.py", "line": 3, "comment": "Name this."}'"""
    comments = [parsed("--line-comment", each, example) for each in line_comment or ()]
    with connected(as_json) as client:
        show(as_json, client.request_changes(branch, revision, comment, comments=comments))


@app.command("hand-over")
def hand_over(
    branch: Id,
    revision: Revision,
    reason: Annotated[str, typer.Option()],
    accept: Accept = None,
    as_json: AsJson = False,
) -> None:
    """Open a revision to a reviewer agent, when every human reviewer is an author."""
    with connected(as_json) as client:
        show(as_json, client.hand_over(branch, revision, reason, accept=accept or ()))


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
