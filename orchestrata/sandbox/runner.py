"""Running one check: its set-up if that is not kept yet, and then its command on a checkout."""

import time
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from orchestrata.git import checkouts
from orchestrata.rules.check_definitions import Check
from orchestrata.rules.paths import lineage
from orchestrata.rules.setups import Origin
from orchestrata.rules.wording import listed
from orchestrata.sandbox import bubblewrap, checkout, setups, watching
from orchestrata.sandbox.bubblewrap import Mount

_CLOCK_TICK_SECONDS = 0.02


@dataclass(frozen=True)
class RunOutcome:
    """The result of running a check. `cause` says why it failed, and is "" if it passed."""

    cause: str
    log: str = ""
    # The JUnit XML files that a failed check wrote.
    reports: Sequence[bytes] = ()
    failed_in_setup: bool = False


def run(
    check: Check,
    source: checkout.Source,
    commit: str,
    origin: Origin | None,
    hidden: Collection[Path],
    follow: Callable[[str], None],
) -> RunOutcome:
    """Runs the check on a commit, with the set-up that `origin` describes, if any.

    `follow` gets the log so far about twice a second, and may raise `Cancelled` to end the run.
    """
    log = watching.Log(follow)
    with ExitStack() as stack:
        kept: list[Mount] = []
        if origin:
            try:
                kept = stack.enter_context(setups.using(check, source, origin, hidden, log))
            except setups.Failed as failure:
                cause = f"its set-up failed, as {failure}"
                return RunOutcome(cause, log.text(), failed_in_setup=True)
        scratch = TemporaryDirectory(prefix="orchestrata-check-", ignore_cleanup_errors=True)
        files = Path(stack.enter_context(scratch), "files")
        history = stack.enter_context(checkout.written(source, commit, files, log.pulse))
        kept = [mount for mount in kept if _make_room(files, mount)]
        given = [mount.in_tree for mount in kept if mount.in_tree]
        (files / ".git/info/exclude").write_text(
            "".join(f"/{path}\n" for path in given), errors="surrogateescape"
        )
        # A report is told from the tree's own files by being newer, and file times move in ticks.
        time.sleep(_CLOCK_TICK_SECONDS)
        command = bubblewrap.for_run(check, files, [history, *kept], hidden)
        cause, reports = watching.execute(check, command, log)
    if cause and (empty := [p for p in checkouts.submodules(source.git, commit) if p not in given]):
        cause += f", and its checkout lacks the submodule{'s' * (len(empty) > 1)} {listed(empty)}"
    return RunOutcome(cause, log.text(), reports.split(b"\0"))


def _make_room(files: Path, mount: Mount) -> bool:
    """Removes a submodule's empty folder from a mount's place, and says if the place is free.

    If the tree has files of its own there, those are what is tested.
    """
    if not mount.in_tree:
        return True
    place = files / mount.in_tree
    # The tree is an agent's, and a symlink in it could lead anywhere on the server.
    if any((files / each).is_symlink() for each in lineage(mount.in_tree)):
        return False
    with suppress(OSError):
        place.rmdir()
    return not place.exists()
