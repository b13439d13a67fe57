"""What a check can see: system folders, the folders that an operator bound, and its checkout."""

import shutil
import subprocess
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from orchestrata.rules.check_definitions import Check, CheckFault
from orchestrata.sandbox.mirrors import Mirrors

# A set-up and a run see the tree at the same path, so an editable install points at the run's own.
WORK = "/orchestrata/work"
SETUP = "/orchestrata/setup"
HISTORY = "/orchestrata/history"

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
# Patterns in /etc, none of which holds a secret.
_SYSTEM_SETTINGS = (
    *("alternatives", "ld.so.cache", "passwd", "group", "localtime", "timezone", "mime.types"),
    *("hosts", "host.conf", "gai.conf", "nsswitch.conf", "protocols", "services", "os-release"),
    *("ssl/certs", "ssl/openssl.cnf", "pki/tls/certs", "pki/ca-trust", "crypto-policies"),
    *("java*", "maven/m2.conf", "maven/logging", "fonts", "debian_version"),
)
# These hold sockets and devices, which a read-only mount does not make safe.
_NEVER_BOUND = ("/proc", "/sys", "/dev", "/run", "/var/run")
_CHECKOUT = "/orchestrata/checkout"
_JUNIT = "/tmp/junit.xml"
# Sends the check to its own shell. After a failure, writes each JUnit report and a NUL to the pipe
# that came in as descriptor 0. Reading them in here leaves a symlink nothing to reach.
_RUN = f"""
exec 3>&0 </dev/null
cp -a {_CHECKOUT}/. . && ulimit -d "$1" || exit
sh -c "$0" 3>&- && exit
status=$? where=.
test -f {_JUNIT} && where={_JUNIT}
find $where -xdev -type f -name '*.xml' -newer {_CHECKOUT}/.git/HEAD -size -16384k \\
  -exec grep -q '<testsuite' {{}} ';' -exec cat {{}} ';' -exec printf '\\0' ';' >&3 2>/dev/null
exit $status
"""
_SET_UP = 'exec </dev/null; ulimit -d "$1" && exec sh -exc "$0"'
# These send what package managers keep outside the tree to the folder that a set-up keeps.
_WITH_SETUP = {
    "SETUP": SETUP,
    "GOMODCACHE": f"{SETUP}/go",
    "GOBIN": f"{SETUP}/bin",
    "NPM_CONFIG_PREFIX": SETUP,
    "NPM_CONFIG_UPDATE_NOTIFIER": "false",
    "COREPACK_HOME": f"{SETUP}/corepack",
    "YARN_GLOBAL_FOLDER": f"{SETUP}/yarn",
    "UV_PYTHON_INSTALL_DIR": f"{SETUP}/python",
    "POETRY_VIRTUALENVS_IN_PROJECT": "true",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
}


@dataclass(frozen=True)
class Mount:
    outside: Path
    inside: str
    is_writable: bool = False
    # Folders in it that are covered by empty, writable ones.
    scratch: Sequence[str] = ()

    @property
    def in_tree(self) -> str:
        """Its path in the working copy, or "" if it is elsewhere."""
        return self.inside.removeprefix(f"{WORK}/") if self.inside.startswith(f"{WORK}/") else ""


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str]
    # Not among the arguments, which every user of the machine can read.
    environment: Mapping[str, str]


def for_run(
    check: Check, checkout: Path, mounts: Iterable[Mount], hidden: Collection[Path]
) -> Command:
    """Returns the `bwrap` command that runs the check with the `hidden` paths out of sight.

    The check works on a copy of the checkout in memory, so it can neither fill the disk nor leave
    anything behind.
    """
    places = [
        *_in_memory(check, "/tmp", WORK),
        *_shown(check.binds, hidden, network=check.network),
        *_mounted(check, [Mount(checkout, _CHECKOUT), *mounts]),
    ]
    arguments = _arguments(check, places, _RUN, check.run, network=check.network)
    offline = {"UV_NO_SYNC": "1"} if check.setup else {}
    return Command(arguments, _environment(check) | offline | {"JUNIT": _JUNIT})


def for_setup(
    check: Check, mounts: Iterable[Mount], mirrors: Mirrors, hidden: Collection[Path]
) -> Command:
    """Returns the command that runs the check's set-up. `mounts` must give it a tree and `/tmp`."""
    known = [*_SYSTEM, *_settings(), *check.binds]
    named = [
        str(path)
        for path in mirrors.paths
        if _may_bind(path, hidden) and not any(map(path.is_relative_to, known))
    ]
    places = [
        *_mounted(check, mounts),
        *_shown([*check.binds, *named], hidden, network=True),
    ]
    arguments = _arguments(check, places, _SET_UP, check.setup, network=True)
    return Command(arguments, _environment(check) | dict(mirrors.variables))


def require_usable(check: Check, hidden: Collection[Path]) -> None:
    """Raises `Invalid` if the check binds a missing or forbidden folder, or bubblewrap fails."""
    for bind in check.binds:
        if not Path(bind).is_dir():
            problem = f"{check.name} binds {bind}, which is not a folder here."
            raise CheckFault("checks", "binds", problem)
        if not _may_bind(Path(bind), hidden):
            problem = f"{check.name} may not bind {bind}. Bind only a toolchain."
            raise CheckFault("checks", "binds", problem)
    if problem := _unavailable():
        raise CheckFault(
            "checks",
            "run",
            f"{check.name} needs the bubblewrap sandbox, 0.7 or newer, which does not work here "
            f"({problem}). Install it, or leave out `run` and let an outside checker report.",
        )


def _may_bind(path: Path, hidden: Collection[Path]) -> bool:
    real, forbidden = path.resolve(), [*map(Path, _NEVER_BOUND), *hidden]
    return str(real) not in ("/", "/tmp", "/var") and not any(map(real.is_relative_to, forbidden))


def _arguments(
    check: Check, places: Iterable[str], wrapper: str, script: str, *, network: bool
) -> list[str]:
    return [
        shutil.which("bwrap") or "bwrap",
        *("--unshare-all", *["--share-net"] * network, "--cap-drop", "ALL"),
        *("--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev"),
        *_in_memory(check, "/dev/shm"),
        *places,
        *("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", WORK),
        *("/bin/sh", "-c", wrapper, script, str(check.memory_mb * 1024)),
    ]


def _environment(check: Check) -> dict[str, str]:
    installed = [f"{WORK}/.venv/bin", f"{WORK}/node_modules/.bin", f"{SETUP}/bin"]
    folders = [*installed * bool(check.setup), *(f"{bind}/bin" for bind in check.binds)]
    path = ":".join([*folders, "/usr/local/bin:/usr/bin:/bin"])
    plain = {"PATH": path, "HOME": "/tmp", "LANG": "C.UTF-8", "CI": "true"}
    return plain | _WITH_SETUP if check.setup else plain


def _settings() -> list[str]:
    return [str(path) for pattern in _SYSTEM_SETTINGS for path in Path("/etc").glob(pattern)]


def _shown(others: Iterable[str], hidden: Collection[Path], *, network: bool) -> Iterator[str]:
    visible = [*_SYSTEM, *_settings(), *others, *["/etc/resolv.conf"] * network]
    for path in visible:
        yield from ("--ro-bind-try", path, path)
    yield from _masks(visible, hidden)


def _in_memory(check: Check, *folders: str) -> Iterator[str]:
    for folder in folders:
        yield from ("--size", str(check.memory_mb * 1024**2), "--tmpfs", folder)


def _mounted(check: Check, mounts: Iterable[Mount]) -> Iterator[str]:
    for mount in mounts:
        yield from (
            "--bind" if mount.is_writable else "--ro-bind",
            str(mount.outside),
            mount.inside,
        )
        yield from _in_memory(check, *(f"{mount.inside}/{name}" for name in mount.scratch))


def _unavailable() -> str:
    with TemporaryDirectory() as empty:
        trial = for_run(Check("trial", "true"), Path(empty), (), ())
        try:
            done = subprocess.run(
                trial.arguments,
                env=trial.environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=30,
            )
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
