"""What a check can see: system folders, the folders that an operator bound, and its checkout."""

import shutil
import subprocess
from collections.abc import Collection, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from orchestrata.rules.check_definitions import Check
from orchestrata.rules.errors import Invalid

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
_SYSTEM_SETTINGS = (
    "alternatives",
    "ld.so.cache",
    "passwd",
    "group",
    "localtime",
    "mime.types",
    "ssl/certs",
    "hosts",
    "nsswitch.conf",
)
# These hold sockets and devices, which a read-only mount does not make safe.
_NEVER_BOUND = ("/proc", "/sys", "/dev", "/run", "/var/run")
_CHECKOUT = "/orchestrata/checkout"
_WORK = "/orchestrata/work"


def command(check: Check, checkout: Path, hidden: Collection[Path]) -> list[str]:
    """Returns the `bwrap` command that runs the check with the `hidden` paths out of sight.

    The check works on a copy of the checkout in memory, so it can neither fill the disk nor leave
    anything behind.
    """
    size = str(check.memory_mb * 1024**2)
    visible = [*_SYSTEM, *(f"/etc/{name}" for name in _SYSTEM_SETTINGS), *check.binds]
    if check.network:
        visible.append("/etc/resolv.conf")
    path = ":".join([*(f"{bind}/bin" for bind in check.binds), "/usr/local/bin:/usr/bin:/bin"])
    environment = {"PATH": path, "HOME": "/tmp", "LANG": "C.UTF-8", "CI": "true"}
    prepare = f'cp -a {_CHECKOUT}/. . && ulimit -d {check.memory_mb * 1024} && exec sh -c "$0"'
    return [
        shutil.which("bwrap") or "bwrap",
        *("--unshare-all", *["--share-net"] * check.network, "--cap-drop", "ALL", "--clearenv"),
        *("--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev"),
        *(
            word
            for folder in ("/tmp", "/dev/shm", _WORK)
            for word in ("--size", size, "--tmpfs", folder)
        ),
        *(word for folder in visible for word in ("--ro-bind-try", folder, folder)),
        *_masks(visible, hidden),
        *("--ro-bind", str(checkout), _CHECKOUT, "--remount-ro", "/dev", "--remount-ro", "/"),
        *(word for name, value in environment.items() for word in ("--setenv", name, value)),
        *("--chdir", _WORK, "/bin/sh", "-c", prepare, check.run),
    ]


def require_usable(check: Check, hidden: Collection[Path]) -> None:
    """Raises `Invalid` if the check binds a missing or forbidden folder, or bubblewrap fails."""
    for bind in check.binds:
        real = Path(bind).resolve()
        forbidden = [*map(Path, _NEVER_BOUND), *hidden]
        if not real.is_dir():
            raise Invalid("checks", f"{check.name} binds {bind}, which is not a folder here.")
        if str(real) in ("/", "/tmp", "/var") or any(map(real.is_relative_to, forbidden)):
            raise Invalid("checks", f"{check.name} may not bind {bind}. Bind only a toolchain.")
    if problem := _unavailable():
        raise Invalid(
            "checks",
            f"{check.name} needs the bubblewrap sandbox, 0.7 or newer, which does not work here "
            f"({problem}). Install it, or leave out `run` and let an outside checker report.",
        )


def _unavailable() -> str:
    with TemporaryDirectory() as empty:
        trial = command(Check("trial", "true"), Path(empty), ())
        try:
            done = subprocess.run(trial, env={}, capture_output=True, text=True, timeout=30)
        except (OSError, subprocess.TimeoutExpired) as error:
            return str(error)
    return (done.stderr.strip() or "it failed") if done.returncode else ""


def _masks(visible: Collection[str], hidden: Collection[Path]) -> Iterator[str]:
    """Yields the `bwrap` arguments that cover each hidden path inside a visible folder.

    The server's own files thus stay out of sight even inside a folder that is bound.
    """
    for folder in visible:
        real = Path(folder).resolve()
        for secret in hidden:
            if secret.exists() and secret.is_relative_to(real):
                inside = str(Path(folder) / secret.relative_to(real))
                masked = ("--tmpfs", inside, "--remount-ro", inside)
                yield from masked if secret.is_dir() else ("--ro-bind", "/dev/null", inside)
