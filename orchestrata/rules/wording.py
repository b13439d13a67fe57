"""Small pieces from which the gate builds its sentences."""

from collections.abc import Iterable


def listed(items: Iterable[object], *, most: int = 5) -> str:
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    *others, last = words or ["nothing"]
    return f"{', '.join(others)} and {last}" if others else last


def numbered(branches: Iterable[int]) -> str:
    return listed(f"#{branch}" for branch in branches)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def spoken(name: str) -> str:
    return name.replace("_", " ")


def headline(text: str, *, most: int = 100) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1].rstrip()}…"
