"""The parts of a general configuration file that say how tests are run."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from orchestrata.rules import documents
from orchestrata.rules.file_roles import name_of

# Each setting's value, by its dotted name.
Settings = dict[str, object]

_TESTING = re.compile(
    r"(?<![a-z])(?:(?:py|vi|go|unit|doc)?test(?:s|ing|sum|flags)?|jest|mocha|tox|nox|playwright"
    r"|cov|cover|coverage|e2e|pretest|posttest)(?![a-z])",
    re.IGNORECASE,
)
_RUNNERS = {"pytest", "coverage", "tox", "nox", "jest", "mocha", "ava", "nyc", "c8", "tap"}
_COMMANDS = {"scripts", "tasks"}
_DEPENDENCIES = re.compile(r"(?i)dependenc|^(?:deps|overrides|resolutions|imports|pnpm|exports)$")
_INI_SECTION = re.compile(r"^\[((?:tool:pytest|pytest|coverage:|tox:|testenv|nosetests)[^]\n]*)]")
_MAKE_HEAD = re.compile(r"(?:export\s+)?([\w./%$()-]+)")
_HOOK = re.compile(
    r"(?:(?:async )?def )?(collect_ignore\w*|pytest_(?:collect\w*|ignore_collect|pycollect\w+"
    r"|runtest\w*|pyfunc_call|sessionfinish|deselected|report_teststatus|generate_tests))\b"
)
_SKIPS = re.compile(r"\bpytest\.(?:mark\.)?(?:skip|xfail|importorskip|exit)")


def reader_for(path: str) -> Callable[[str], Settings] | None:
    """Returns the function that reads a file's test settings, if the file can have any."""
    name = name_of(path)
    if name.endswith(".mk"):
        return _makefile
    return _vite if name.startswith("vite.config.") else _READERS.get(name)


def _document(form: str, text: str) -> Settings:
    if not text.strip():
        return {}
    try:
        return dict(_walk(documents.parse(form, text.encode()), ()))
    except (documents.Unreadable, RecursionError):
        return {"a file that cannot be parsed": text}


def _walk(value: Any, path: tuple[str, ...]) -> Iterator[tuple[str, object]]:
    for key, inner in value.items() if isinstance(value, dict) else ():
        here = (*path, str(key))
        if path and path[-1] in _COMMANDS:
            if key in ("check", "ci") or _TESTING.search(".".join(here)):
                yield ".".join(here), inner
        elif path in ((), ("tool",)) and (key in _RUNNERS or key == "test"):
            yield ".".join(here), _without_dependencies(inner)
        elif not _DEPENDENCIES.search(str(key)):
            yield from _walk(inner, here)


def _without_dependencies(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    kept = (key for key in value if not _DEPENDENCIES.search(key))
    return {key: _without_dependencies(value[key]) for key in kept}


def _blocks(text: str, starts: Callable[[str], bool]) -> list[list[str]]:
    """Splits a file before each line that starts a block, without comments and blank lines."""
    blocks: list[list[str]] = []
    for line in text.split("\n"):
        if line.strip() and not line.lstrip().startswith(("#", ";")):
            if not blocks or starts(line):
                blocks.append([])
            blocks[-1].append(line.rstrip())
    return blocks


def _named(blocks: list[list[str]], name: Callable[[list[str]], str | None]) -> Settings:
    found: dict[str, list[str]] = {}
    for block in blocks:
        if key := name(block):
            found.setdefault(key, []).extend(block)
    return dict(found)


def _ini(text: str) -> Settings:
    blocks = _blocks(text, lambda line: line.startswith("["))
    return _named(blocks, lambda block: (head := _INI_SECTION.match(block[0])) and head[1])


def _makefile(text: str) -> Settings:
    def name(block: list[str]) -> str | None:
        head = _MAKE_HEAD.match(block[0])
        if not head or head[1] in (".PHONY", "help"):
            return None
        commands = [line for line in block if not line.lstrip("\t @").startswith("echo")]
        is_testing = head[1] in ("check", "ci") or any(map(_TESTING.search, commands))
        return head[1] if is_testing else None

    joined = text.replace("\\\n", " ")
    return _named(_blocks(joined, lambda line: not line[0].isspace()), name)


def _conftest(text: str) -> Settings:
    """Returns the hooks that choose tests or their outcome, and the skips that reach every test."""

    def name(block: list[str]) -> str | None:
        if hook := _HOOK.match(block[0]):
            return hook[1]
        is_for_all = not block[0].startswith(("def ", "async ", "class "))
        return "pytest.skip" if is_for_all and any(map(_SKIPS.search, block)) else None

    # An autouse fixture stays in one block with its decorator, and so counts as reaching all.
    joined = re.sub(r"(autouse=True[^\n]{0,200})\n", r"\1 ", text)
    return _named(_blocks(joined, lambda line: line[0] not in " \t)]}"), name)


def _vite(text: str) -> Settings:
    """Returns Vitest's part of Vite's configuration: from `test:` to the brace that closes it."""
    if not (start := re.search(r"\btest\s{0,9}:\s{0,9}\{", text)):
        return {}
    depth, rest = 0, text[start.start() :]
    for brace in re.finditer("[{}]", rest):
        if not (depth := depth + (1 if brace[0] == "{" else -1)):
            return {"test": rest[: brace.end()].split()}
    return {"test": rest.split()}


_READERS: dict[str, Callable[[str], Settings]] = {
    "pyproject.toml": partial(_document, "TOML"),
    "bunfig.toml": partial(_document, "TOML"),
    **dict.fromkeys(("package.json", "composer.json"), partial(_document, "JSON")),
    **dict.fromkeys(("deno.json", "deno.jsonc"), partial(_document, "JSON5")),
    **dict.fromkeys(("Makefile", "makefile", "GNUmakefile", "justfile", "Justfile"), _makefile),
    "setup.cfg": _ini,
    "conftest.py": _conftest,
}
