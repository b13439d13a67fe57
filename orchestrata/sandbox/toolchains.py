"""Finding the Python, Node and Go of the server's user, wherever a version manager put them."""

import subprocess
from pathlib import Path

# Each asks the program itself, because what is on the PATH may be a shim.
_ROOTS = {
    "python3": ("-c", "import sys; print(sys.base_prefix)"),
    "node": ("-p", "path.resolve(fs.realpathSync(process.execPath), '../..')"),
    "go": ("env", "GOROOT"),
}


def binds_for(program: str) -> list[str] | None:
    """Returns the folders that a check must bind to have the program, or None if there is none."""
    try:
        done = subprocess.run(
            [program, *_ROOTS[program]], capture_output=True, text=True, cwd="/", timeout=10
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    root = done.stdout.strip()
    if done.returncode or not Path(root).is_absolute():
        return None
    return [] if root in ("/", "/usr", "/usr/local") else [root]
