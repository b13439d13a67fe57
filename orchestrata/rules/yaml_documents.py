"""Reading YAML by the core schema of version 1.2, with merge keys and applications' own tags."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML, MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.tag import Tag

_STANDARD = "tag:yaml.org,2002:"
# What an unquoted scalar is, by section 10.3.2 of the specification. Anything else is text.
_PLAIN_SCALAR = re.compile(
    r"""(?P<null> null|Null|NULL|~|)
    | (?P<bool> true|True|TRUE|false|False|FALSE)
    | (?P<int> [-+]?[0-9]+ | 0o[0-7]+ | 0x[0-9a-fA-F]+)
    | (?P<float> [-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?
        | [-+]?\.(?:inf|Inf|INF) | \.(?:nan|NaN|NAN))
    | (?P<merge> <<)""",
    re.VERBOSE,
)


class TooManyValues(Exception):
    """A YAML file expands past the limit, as a few aliases can stand for billions of values."""


@dataclass(frozen=True)
class Tagged:
    """A value under an application's tag, as in `!Ref Bucket`.

    Only that application can say what the value stands for, so it never equals the bare value.
    """

    tag: str
    value: Any

    def as_json(self) -> dict[str, Any]:
        return {self.tag: self.value}


def load_all(text: str, most_values: int) -> list[Any]:
    """Parses the text and returns each document that is not empty.

    Raises `TooManyValues` if the documents, with aliases expanded, have over `most_values` values.
    """
    loader = YAML(typ="safe", pure=True)
    loader.Resolver, loader.Constructor = _CoreResolver, _Constructor
    roots = list(loader.compose_all(text))
    if any(count > most_values for count in _running_count(roots)):
        raise TooManyValues
    documents = map(loader.constructor.construct_document, roots)
    return [document for document in documents if document is not None]


class _CoreResolver(VersionedResolver):
    """Resolves unquoted scalars strictly by the core schema of YAML 1.2.

    ruamel's own resolver for 1.2 keeps parts of 1.1: `2024_01`, `0b1`, `=` and dates.
    """

    @property
    def processing_version(self) -> tuple[int, int]:
        """Always 1.2: the specification has a 1.2 reader treat a `%YAML 1.1` document as 1.2."""
        return (1, 2)

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        if kind is not ScalarNode or not implicit[0]:
            return super().resolve(kind, value, implicit)
        found = _PLAIN_SCALAR.fullmatch(value)
        return Tag(suffix=f"{_STANDARD}{found.lastgroup if found else 'str'}")


class _Constructor(SafeConstructor):
    def construct_tagged(self, node: Node) -> Tagged:
        if isinstance(node, MappingNode):
            return Tagged(str(node.tag), self.construct_mapping(node, deep=True))
        if isinstance(node, SequenceNode):
            return Tagged(str(node.tag), self.construct_sequence(node, deep=True))
        return Tagged(str(node.tag), node.value)


_Constructor.add_constructor(None, _Constructor.construct_tagged)
# Anywhere but as a key, `<<` is just text.
_Constructor.add_constructor(f"{_STANDARD}merge", SafeConstructor.construct_yaml_str)


def _running_count(roots: list[Node]) -> Iterator[int]:
    """Yields a running count of the values, with aliases expanded.

    The count goes on for ever if an alias contains itself, so the caller must stop at a limit.
    """
    pending, count = list(roots), len(roots)
    while pending:
        node = pending.pop()
        if isinstance(node, MappingNode):
            children = [part for pair in node.value for part in pair]
        else:
            children = node.value if isinstance(node, SequenceNode) else []
        yield (count := count + len(children))
        pending += children
