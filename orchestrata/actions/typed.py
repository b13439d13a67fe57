"""Text that a caller typed, made fit to be stored and shown to others."""

from collections.abc import Iterable

from orchestrata.analysis.secrets import masked
from orchestrata.rules import text as limits


def clean_text(field: str, text: str, *, required: bool = False) -> str:
    return masked(limits.clean_text(field, text, required=required))


def clean_flags(flags: Iterable[str]) -> list[str]:
    return limits.clean_flags(map(masked, flags))
