"""A name with an e-mail address, as git writes one in a commit or a trailer."""

import re
from dataclasses import dataclass
from typing import Self

from orchestrata.rules.errors import Invalid

MAX_EMAIL_LENGTH = 254
MAX_NAME_LENGTH = 200

# Square brackets are allowed because GitHub's bots have them: `1+name[bot]@users.noreply…`.
_EMAIL = re.compile(r"[\w.!#$%&'*+/=?^`{|}~\[\]-]+@[\w-]+(?:\.[\w-]+)+")
# Git makes up an address in one of these domains when it has not been given one.
_PLACEHOLDER_DOMAINS = (".invalid", ".local", ".localdomain", ".localhost")
# Spaces, control characters, angle brackets, and the marks that reverse the direction of text.
_NOT_IN_A_NAME = re.compile(r"[\s\x00-\x1f\x7f-\x9f<>\u202a-\u202e\u2066-\u2069]+")


@dataclass(frozen=True)
class Person:
    name: str
    email: str

    def __str__(self) -> str:
        return f"{self.name} <{self.email}>"

    @classmethod
    def named(cls, name: str, email: str = "") -> Self:
        """Returns an identity as git shows it. Git needs an address, so a blank one is made up."""
        return cls(name, email or f"{name}@orchestrata.invalid")

    @classmethod
    def written(cls, name: str, email: str) -> Self | None:
        """Returns the person that a commit names, made safe for one line of a trailer.

        Returns None if the address is malformed, or the name is blank or too long.
        """
        name, email = _NOT_IN_A_NAME.sub(" ", name).strip(), email.strip()
        return cls(name, email) if 0 < len(name) <= MAX_NAME_LENGTH and _is_email(email) else None

    @property
    def has_real_address(self) -> bool:
        return not self.email.lower().endswith(_PLACEHOLDER_DOMAINS)


def clean_email(email: str) -> str:
    """Returns the address stripped. A blank one means that the identity has none."""
    email = email.strip()
    if email and not _is_email(email):
        raise Invalid("email", "Type one address, such as ann@example.com, or leave it blank.")
    return email


def _is_email(text: str) -> bool:
    if len(text) > MAX_EMAIL_LENGTH or not _EMAIL.fullmatch(text):
        return False
    return all(text.partition("@")[0].split("."))
