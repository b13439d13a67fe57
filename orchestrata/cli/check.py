"""Commands on runs of checks, for outside checkers and for reviewers."""

from typing import Annotated

import typer

from orchestrata.cli import describing
from orchestrata.cli.output import AsJson, emit
from orchestrata.cli.remote import Id, connected, show_list

app = typer.Typer(help="Read, report and repeat runs of checks.", no_args_is_help=True)

# The characters sent from each end of a long log. The server keeps fewer, and limits a body's size.
LOG_END = 40_000


@app.command("list")
def list_runs(as_json: AsJson = False) -> None:
    """List the runs that await an outside checker's report, each with the ref to fetch."""
    with connected(as_json) as client:
        runs = list(client.checks())
    rows = [[str(run["id"]), run["name"], run["ref"]] for run in runs]
    show_list(as_json, runs, rows, "No run awaits a report.")


@app.command()
def show(run: Id, as_json: AsJson = False) -> None:
    """Show a run with its log."""
    with connected(as_json) as client:
        found = client.check(run)
    emit(as_json, found, describing.check(found), *found["log"].splitlines())


@app.command()
def history(as_json: AsJson = False) -> None:
    """Show how each check stands on trunk, and how often it has failed or flaked lately."""
    with connected(as_json) as client:
        found = client.check_history()
    rows = [
        [
            each["name"],
            f"on trunk: {each['trunk']['state']} (run {each['trunk']['id']})"
            if each["trunk"]
            else "",
            f"{each['failed']} of the last {each['runs']} runs failed",
            f"{each['flaky']} flaky",
        ]
        for each in found
    ]
    show_list(as_json, found, rows, "This repository has no checks.")


@app.command()
def report(
    run: Id,
    passed: Annotated[bool, typer.Option("--passed", help="The check passed.")] = False,
    failed: Annotated[bool, typer.Option("--failed", help="The check failed.")] = False,
    log: Annotated[
        typer.FileBinaryRead | None,
        typer.Option(help="A file with the check's output, or - for standard input."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Report an outside check's result. Needs the checker role."""
    if passed == failed:
        raise typer.BadParameter("Give one of --passed and --failed.")
    output = log.read().decode(errors="replace") if log else ""
    if len(output) > 2 * LOG_END:
        output = f"{output[:LOG_END]}\n…\n{output[-LOG_END:]}"
    with connected(as_json) as client:
        found = client.report(run, passed=passed, log=output)
    emit(as_json, found, describing.check(found))


@app.command()
def rerun(run: Id, as_json: AsJson = False) -> None:
    """Run a check again. The old result no longer counts."""
    with connected(as_json) as client:
        found = client.rerun(run)
    emit(as_json, found, describing.check(found))
