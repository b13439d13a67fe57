"""Which files a tool wrote, so that a diff may fold them."""

import re
from pathlib import PurePosixPath

_LOCK_FILES = {
    *("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "go.sum", "go.work.sum"),
    *("packages.lock.json", "gradle.lockfile", "Package.resolved", ".terraform.lock.hcl"),
}
_BUILT = (".min.js", ".min.css", ".js.map", ".css.map")
_MARKER = re.compile(rb"@generated\b|\bgenerated\b.*\bdo not edit\b", re.IGNORECASE)
MARKER_BYTES = 1000


def kind_of(path: str, attribute: bool | str | None, start_on_trunk: bytes) -> str:
    """Returns "lock file", "generated file", or "" for a file that a person wrote.

    Only trunk's `linguist-generated` attribute and trunk's copy of the file are believed, because
    an author could otherwise fold any code away by calling it generated.
    """
    if attribute is not None:
        return "" if attribute in (False, "false") else "generated file"
    name = PurePosixPath(path).name
    if name in _LOCK_FILES or name.endswith(".lock"):
        return "lock file"
    return "generated file" if name.endswith(_BUILT) or _MARKER.search(start_on_trunk) else ""
