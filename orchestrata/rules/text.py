"""Limits on what people and agents write into a branch."""

from collections.abc import Iterable

from orchestrata.rules.errors import Invalid

MAX_TEXT_LENGTH = 100_000
MAX_FLAG_LENGTH = 2000
MAX_FLAGS = 200


def clean_text(field: str, text: str, *, required: bool = False) -> str:
    text = text.replace("\r\n", "\n").strip()
    if required and not text:
        raise Invalid(field, f"The {field} cannot be blank. It goes on the record.")
    if len(text) > MAX_TEXT_LENGTH:
        raise Invalid(field, f"Use at most {MAX_TEXT_LENGTH:,} characters.")
    return text


def clean_flags(flags: Iterable[str]) -> list[str]:
    cleaned = list(dict.fromkeys(flag.strip() for flag in flags))
    if len(cleaned) > MAX_FLAGS or not all(0 < len(flag) <= MAX_FLAG_LENGTH for flag in cleaned):
        raise Invalid(
            "flags", f"Send at most {MAX_FLAGS} flags, each of 1 to {MAX_FLAG_LENGTH:,} characters."
        )
    return cleaned
