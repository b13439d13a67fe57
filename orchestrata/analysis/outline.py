"""What one file defines and uses, in terms that are the same for every language.

A reference is a root and then steps. The root is `%scope` for a scope of this file, `@path` for an
imported module, or `?` for a value of unknown type. A step is a member's name, `()` for the result
of a call, `name=` for a keyword argument, or `#2` for a number of positional arguments.
"""

from dataclasses import dataclass, field
from enum import Enum, auto

Ref = tuple[str, ...]

ANYTHING: Ref = ("?",)
CALL = "()"
ANY_KEYWORD, ANY_NUMBER = "*=", "#*"
# The scope of what a JavaScript module exports. No identifier can be spelled so.
EXPORTS = "<exports>"


class SymbolKind(Enum):
    CLASS = auto()
    FUNCTION = auto()
    VALUE = auto()
    IMPORT = auto()


@dataclass(slots=True)
class Symbol:
    kind: SymbolKind
    # What an import stands for, a value's type, or the type that a function returns.
    target: Ref | None = None
    bases: list[Ref] = field(default_factory=list)
    # For a function, the argument steps that it takes, such as `name=` and `#2`.
    accepts: frozenset[str] = frozenset()
    is_member: bool = False
    is_local: bool = False
    # True if a syntax error may hide some of the symbol's bases or parameters.
    is_damaged: bool = False


@dataclass
class Outline:
    # The file's symbols by qualified name. The file itself is "".
    symbols: dict[str, Symbol]
    # Each reference that the file uses, with the lines on which it occurs.
    uses: dict[Ref, list[int]]
    # Attributes that the file sets on objects of unknown type.
    loose: set[str]
    # The first line with a syntax error, if any has one.
    error_line: int | None = None
    # In a file with a syntax error, the words that it may define although `symbols` lacks them.
    may_define: set[str] = field(default_factory=set)

    def definitions(self) -> set[str]:
        """Returns each symbol's name, and each argument that a function accepts, as `f(name=`."""
        arguments = (
            f"{name}({step}" for name, each in self.symbols.items() for step in each.accepts
        )
        return {*self.symbols, *arguments}

    def may_hide(self, definition: str) -> bool:
        """Whether a syntax error could be why `definitions` lacks this definition."""
        name, _, argument = definition.partition("(")
        if symbol := self.symbols.get(name):
            return bool(argument) and symbol.is_damaged
        return last(name) in self.may_define


def is_argument(step: str) -> bool:
    return (step.startswith("#") and step[1:].isdigit()) or step.endswith("=")


def within(scope: str, name: str) -> str:
    return f"{scope}.{name}" if scope else name


def owner(qualified: str) -> str:
    return qualified.rpartition(".")[0]


def last(qualified: str) -> str:
    return qualified.rpartition(".")[2]
