"""Parsing JSON, TOML and YAML files, and finding values inside them."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

import pyjson5
import tomli
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from orchestrata.rules import yaml_documents
from orchestrata.rules.paths import composed
from orchestrata.rules.subjects import MAX_NESTING
from orchestrata.rules.yaml_documents import Tagged

MAX_YAML_CHARACTERS = 512 * 1024
MAX_YAML_NODES = 200_000

_STEP = re.compile(r"""\[?"([^"]*)"\]?|\[?'([^']*)'\]?|\[(\d+)\]|([^.\[]+|\[)""")
_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
# Files that are parsed as JSON5, because the tools that read them accept trailing commas too.
_LENIENT_JSON = ("*.jsonc", "*.json5", "[jt]sconfig*.json", "*devcontainer.json", ".vscode/*.json")


class Unreadable(Exception):
    """A file cannot be parsed.

    The message completes a sentence about the file, such as "is not valid TOML: …".
    """


class Several(list[Any]):
    """The documents of a YAML file that has more than one."""


@lru_cache(maxsize=4096)
def format_of(path: str) -> str | None:
    file = PurePosixPath(path.lower())
    return "JSON5" if any(map(file.match, _LENIENT_JSON)) else _FORMATS.get(file.suffix)


def parse(form: str, content: bytes) -> Any:
    try:
        return _PARSERS[form](content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise Unreadable("is not UTF-8 text. Save it as UTF-8") from error
    except (RecursionError, pyjson5.Json5NestingTooDeep) as error:
        raise Unreadable("is nested too deeply to read") from error
    except MarkedYAMLError as error:
        line = f" (at line {error.problem_mark.line + 1})" if error.problem_mark else ""
        cause = ", ".join(filter(None, [error.context, error.problem]))
        raise Unreadable(f"is not valid YAML: {cause[:200]}{line}") from error
    except pyjson5.Json5DecoderException as error:
        cause = str(error.message).replace("b'", "'").replace(" near ", " near character ")
        raise Unreadable(f"is not valid JSON5: {cause}") from error
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError) as error:
        raise Unreadable(f"is not valid {form}: {str(error)[:200]}") from error


def steps(at: str) -> list[str]:
    """Splits a path such as `servers[0].host` or `tool."a.b".name` into its keys and indexes."""
    return ["".join(groups) for groups in _STEP.findall(at)]


class Document:
    """A parsed file to look values up in. Each list or mapping is keyed once, on first use."""

    def __init__(self, root: Any) -> None:
        self.root = root
        # `root` keeps every value alive, and nothing changes it, so an id is never used again.
        self._members_by_id: dict[int, dict[str, Any]] = {}

    def find(self, path: Sequence[str], *, exact: bool = False) -> list[Any]:
        """Returns every value at the path. Unless `exact`, a key with dots may span several steps.

        In a file of several documents, the path is tried in each one, and may also begin with a
        document's position. YAML tags along the path are ignored.
        """
        found, pending = [], [(self.root, 0)]
        if isinstance(self.root, Several):
            pending += [(each, 0) for each in self.root]
        while pending:
            value, taken = pending.pop()
            if taken == len(path):
                found.append(value)
                continue
            children = self._members(untagged(value))
            for end in range(taken + 1, (taken + 1 if exact else len(path)) + 1):
                if (key := composed(".".join(path[taken:end]))) in children:
                    pending.append((children[key], end))
        return found

    def _members(self, value: Any) -> dict[str, Any]:
        if id(value) not in self._members_by_id:
            self._members_by_id[id(value)] = dict(members(value))
        return self._members_by_id[id(value)]


def untagged(value: Any) -> Any:
    return value.value if isinstance(value, Tagged) else value


def members(value: Any) -> Iterator[tuple[str, Any]]:
    """Yields the (key, item) pairs of a list or mapping, and nothing for any other value.

    Every key is turned into text, because list indexes and some YAML keys are not.
    """
    if isinstance(value, list):
        yield from ((str(index), item) for index, item in enumerate(value))
    elif isinstance(value, dict):
        for key, item in value.items():
            plain = key is None or isinstance(key, bool)
            yield json.dumps(key) if plain else composed(str(key)), item


def _json(text: str) -> Any:
    """Parses JSON that may have comments, as editors allow them in configuration files.

    Comments are replaced by whitespace, so the line numbers in errors stay true.
    """
    return json.loads(_STRING_OR_COMMENT.sub(lambda m: m[1] or " " + "\n" * m[0].count("\n"), text))


def _json5(text: str) -> Any:
    return pyjson5.decode(text, maxdepth=MAX_NESTING)


def _yaml(text: str) -> Any:
    if len(text) > MAX_YAML_CHARACTERS:
        raise Unreadable(f"is over {MAX_YAML_CHARACTERS:,} characters, the limit for YAML")
    try:
        found = yaml_documents.load_all(text, MAX_YAML_NODES)
    except yaml_documents.TooManyValues:
        raise Unreadable(f"expands to more than {MAX_YAML_NODES:,} values") from None
    return Several(found) if len(found) > 1 else next(iter(found), None)


_PARSERS: dict[str, Callable[[str], Any]] = {
    "JSON": _json,
    "JSON5": _json5,
    # The standard library reads TOML 1.1 only from Python 3.15.
    "TOML": tomli.loads,
    "YAML": _yaml,
}
_FORMATS = {
    ".json": "JSON",
    ".toml": "TOML",
    ".yaml": "YAML",
    ".yml": "YAML",
}
