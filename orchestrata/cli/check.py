"""Commands on runs of checks, for outside checkers and for reviewers."""

import time
from typing import Annotated

import typer

from orchestrata.cli import describing, junit_files
from orchestrata.cli.output import AsJson, emit, note
from orchestrata.cli.remote import Id, connected, show_list
from orchestrata.cli.remote import show as show_branch
from orchestrata.rules.checks import unseen_lines

app = typer.Typer(help="Try checks, and read, report and repeat their runs.", no_args_is_help=True)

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
    junit: Annotated[
        typer.FileBinaryRead | None,
        typer.Option(help="A JUnit XML file, so that a failure names its tests."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Report an outside check's result. Needs the checker role."""
    if passed == failed:
        raise typer.BadParameter("Give one of --passed and --failed.")
    output = log.read().decode(errors="replace") if log else ""
    if len(output) > 2 * LOG_END:
        output = f"{output[:LOG_END]}\n…\n{output[-LOG_END:]}"
    tests = junit_files.failures_only(junit.read()) if junit and failed else ""
    with connected(as_json) as client:
        found = client.report(run, passed=passed, log=output, junit=tests)
    emit(as_json, found, describing.check(found))


@app.command()
def rerun(run: Id, as_json: AsJson = False) -> None:
    """Run a check again. The old result no longer counts."""
    with connected(as_json) as client:
        found = client.rerun(run)
    emit(as_json, found, describing.check(found))


@app.command()
def allow_setup(
    branch: Id,
    revision: Annotated[int, typer.Option(help="The revision that you have read.")],
    as_json: AsJson = False,
) -> None:
    """Let a branch that changes set-up files be set up, with the network. Only for a human."""
    with connected(as_json) as client:
        show_branch(as_json, client.allow_setup(branch, revision))


@app.command("try")
def try_on_trunk(
    name: Annotated[
        str | None, typer.Argument(help="A saved or suggested check. Default: the first.")
    ] = None,
    run: Annotated[str | None, typer.Option(help="A command to try instead.")] = None,
    setup: Annotated[str | None, typer.Option(help="Its set-up command.")] = None,
    setup_file: Annotated[list[str] | None, typer.Option(help="A file that set-up reads.")] = None,
    bind: Annotated[list[str] | None, typer.Option(help="A folder that it may read.")] = None,
    timeout: Annotated[int | None, typer.Option(metavar="SECONDS")] = None,
    as_json: AsJson = False,
) -> None:
    """Try a check on trunk and follow its log, as an operator. Ctrl-C calls it off."""
    given = {"name": name, "run": run, "setup": setup, "timeout": timeout}
    fields = given | {"setup_files": setup_file, "binds": bind}
    with connected(as_json) as client:
        trial = client.try_check(**{key: each for key, each in fields.items() if each is not None})
        shown: list[str] = []
        try:
            while trial["state"] == "pending":
                time.sleep(0.5)
                trial = client.trial(trial["id"])
                lines = trial["log"].split("\n")
                # A running check's last line may be unfinished.
                lines = lines[:-1] if trial["state"] == "pending" or not lines[-1] else lines
                if not as_json and (new := unseen_lines(shown, lines)):
                    emit(as_json, trial, *new)
                shown = lines
        except KeyboardInterrupt:
            trial = client.cancel_trial(trial["id"])
    cause = f": {trial['cause']}" if trial["cause"] else ""
    emit(
        as_json,
        trial,
        f"{trial['check']['name']} on {trial['commit']:.10}: {trial['state']}{cause}.",
    )
    if trial["state"] != "passed":
        raise typer.Exit(1)
    if not as_json:
        note("Nothing was saved. Save a check under Settings, or with `orchestrata repo set`.")
