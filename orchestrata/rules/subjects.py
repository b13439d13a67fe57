"""The things that a branch can write and trunk can change: files and state keys."""

import json
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum, auto
from hashlib import sha256
from typing import Any, Self

from orchestrata.rules.errors import Invalid
from orchestrata.rules.paths import folded

MAX_KEY_LENGTH = 500
MAX_KEYS = 5000
MAX_NESTING = 64


class SubjectKind(StrEnum):
    FILE = auto()
    STATE = auto()


@dataclass(frozen=True, order=True)
class Subject:
    kind: SubjectKind
    name: str

    @classmethod
    def file(cls, path: str) -> Self:
        return cls(SubjectKind.FILE, path)

    @classmethod
    def state(cls, key: str) -> Self:
        return cls(SubjectKind.STATE, key)

    @property
    def is_file(self) -> bool:
        return self.kind is SubjectKind.FILE

    @property
    def digest(self) -> str:
        """A short hash for database indexes, which cannot hold a name of unbounded length."""
        return sha256(f"{self.kind}:{self.name}".encode()).hexdigest()[:32]

    @property
    def likeness(self) -> str:
        """A digest that is equal for names that differ only by letter case or Unicode form."""
        return Subject(self.kind, folded(self.name)).digest


def paths_in(subjects: Iterable[Subject]) -> tuple[str, ...]:
    return tuple(sorted({subject.name for subject in subjects if subject.is_file}))


def keys_in(subjects: Iterable[Subject]) -> tuple[str, ...]:
    return tuple(sorted({subject.name for subject in subjects if not subject.is_file}))


def clean_key(field: str, key: str) -> str:
    key = unicodedata.normalize("NFC", key).strip()
    if not 0 < len(key) <= MAX_KEY_LENGTH or not key.isprintable():
        raise Invalid(field, f"A state key is 1 to {MAX_KEY_LENGTH} printable characters.")
    if {".", ".."} & set(key.split("/")):
        raise Invalid(field, "A state key cannot have '.' or '..' as a part: URLs drop them.")
    return key


def clean_keys(field: str, keys: Iterable[str]) -> list[str]:
    cleaned = list(dict.fromkeys(clean_key(field, key) for key in keys))
    if len(cleaned) > MAX_KEYS:
        raise Invalid(field, f"A task or branch has at most {MAX_KEYS:,} state keys.")
    return cleaned


def encode_value(field: str, value: Any) -> str:
    """Returns a value as JSON text, or raises `Invalid` if it is too deep or has NaN or infinity.

    Values are stored as text because every database returns text exactly as it was given.
    """
    level = [value]
    for _ in range(MAX_NESTING + 1):
        level = [child for parent in level for child in _children(parent)]
    if level:
        raise Invalid(field, f"A value may be nested at most {MAX_NESTING} levels deep.")
    try:
        return json.dumps(value, allow_nan=False)
    except ValueError as error:
        raise Invalid(field, "JSON has no NaN or infinite numbers.") from error


def _children(value: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, list) else ()
