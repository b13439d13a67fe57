"""Whether a submodule's address or an LFS pointer can lead anywhere."""

import re

LFS_POINTER_BYTES = 1024

_LFS_START = re.compile(r"version https://(?:git-lfs|hawser)\.github\.com/spec/", re.MULTILINE)
_LFS_POINTER = re.compile(
    r"version \S+/spec/v1\n(?:ext-\S+ \S+\n)*oid sha256:[0-9a-f]{64}\nsize \d+\n*"
)
_LOCAL = re.compile(
    r"file:|[/~\\]|[a-z]:[/\\]|(?:\w+://)?(?:[^/@]*@)?(?:localhost|127(?:\.\d+){3}|\[::1])(?:[:/]|$)",
    re.IGNORECASE,
)
_SECTION = re.compile(r'\[\s*([\w.-]+)(?:\s+"(.*)")?\s*]')


def sections(text: str, kind: str) -> list[dict[str, str]]:
    """Returns the keys and values of each section of one kind in a git configuration file.

    Git's own reader is not used, because it would follow an `include` to the server's files.
    """
    found: dict[tuple[str, str], dict[str, str]] = {}
    section: dict[str, str] = {}
    for line in map(str.strip, text.split("\n")):
        if head := _SECTION.match(line):
            section = found.setdefault((head[1].lower(), head[2]), {})
            line = line[head.end() :]
        key, _, value = (part.strip() for part in line.partition("="))
        quoted = re.match(r'"([^"]*)"', value)
        section[key.lower()] = quoted[1] if quoted else re.split("[#;]", value)[0].strip()
    return [section for (name, _), section in found.items() if name == kind]


def submodule_urls(gitmodules: str) -> dict[str, str]:
    return {
        section["path"].rstrip("/"): section.get("url", "")
        for section in sections(gitmodules, "submodule")
        if section.get("path")
    }


def submodule_fault(url: str | None) -> str:
    """Returns why a clone could not fetch the submodule, or "". None stands for no entry."""
    if url is None:
        return "has no entry in .gitmodules"
    if not url:
        return "has no URL in .gitmodules"
    return "" if _is_remote(url) or url.startswith("../") else "has only a local URL in .gitmodules"


def names_lfs_server(lfsconfig: str) -> bool:
    urls = [section.get("url", "") for section in sections(lfsconfig, "lfs")]
    urls += [section.get("lfsurl", "") for section in sections(lfsconfig, "remote")]
    return any(map(_is_remote, urls))


def _is_remote(url: str) -> bool:
    return ":" in url and not _LOCAL.match(url)


def is_lfs_pointer(text: str) -> bool:
    """Whether a small file is meant as a pointer, even one with a conflict's marker above it."""
    return bool(_LFS_START.match(text.partition("\n")[2] if text.startswith("<<<<<<<") else text))


def is_well_formed(pointer: str) -> bool:
    return bool(_LFS_POINTER.fullmatch(pointer))
