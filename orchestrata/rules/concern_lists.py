"""Gathering single findings into a short list of concerns, one for each file and kind."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from orchestrata.rules.comments import Side
from orchestrata.rules.concerns import Concern, ConcernKind, Place, in_order
from orchestrata.rules.wording import counted, headline, listed

MAX_OF_A_KIND = 10
MAX_PLACES = 20
_MAX_NAMED = 3

# What is said of the files that do not get a concern of their own.
_ELSEWHERE = {
    ConcernKind.SECRET: "Adds secrets to",
    ConcernKind.BROKEN_POINTER: "Leaves pointers that lead nowhere in",
    ConcernKind.TEST_REMOVED: "Removes tests from",
    ConcernKind.TEST_SKIPPED: "Skips tests in",
    ConcernKind.ASSERTION_REMOVED: "Removes assertions from",
    ConcernKind.CI_CHANGED: "Changes how tests are run in",
}


@dataclass(frozen=True)
class Finding:
    """One thing that a change does at one place.

    Findings that share a file and a `phrase` make one sentence. In the phrase, `{path}` stands for
    the file and `{count}` for the number of findings with their `noun`.
    """

    kind: ConcernKind
    place: Place
    phrase: str
    noun: str = ""
    name: str = ""
    # For a kind that needs accepting, what tells this thing from any other, wherever its line is.
    identity: str = ""

    @classmethod
    def of_secret(cls, path: str, line: int, name: str, fingerprint: str) -> Self:
        phrase = "Adds {count} to {path}"
        return cls(ConcernKind.SECRET, Place(path, line), phrase, "secret", name, fingerprint)


def gathered(
    findings: Iterable[Finding], digest: Callable[[str], str], masked: Callable[[str], str]
) -> list[Concern]:
    """Returns the concerns. Each digest covers all of its findings, whether listed or not."""
    kinds: dict[ConcernKind, dict[tuple[str, ...], list[Finding]]] = defaultdict(dict)
    for each in findings:
        kinds[each.kind].setdefault((each.place.path, each.phrase, each.noun), []).append(each)

    def concern(sentence: str, group: Sequence[Finding]) -> Concern:
        identities = sorted((each.place.path, each.identity) for each in group if each.identity)
        places = tuple(dict.fromkeys(each.place for each in group))[:MAX_PLACES]
        signed = digest(repr(identities)) if identities else ""
        return Concern(group[0].kind, masked(sentence), places, signed)

    concerns = []
    for kind, by_file in kinds.items():
        groups = [by_file[key] for key in sorted(by_file)]
        if kind is ConcernKind.OUT_OF_SCOPE:
            files = [group[0] for group in groups]
            opening = f"Changes {counted(len(files), 'file')} outside the task's paths"
            concerns.append(concern(f"{opening}: {listed(f.place.path for f in files)}.", files))
            continue
        shown = len(groups) if len(groups) <= MAX_OF_A_KIND else MAX_OF_A_KIND - 1
        concerns += [concern(_sentence(group, masked), group) for group in groups[:shown]]
        if rest := groups[shown:]:
            paths = list(dict.fromkeys(group[0].place.path for group in rest))
            sentence = f"{_ELSEWHERE[kind]} {counted(len(paths), 'more file')}: {listed(paths)}."
            # Each file's first finding goes first, so that the places reach the most files.
            spread = [group[0] for group in rest] + [each for group in rest for each in group[1:]]
            concerns.append(concern(sentence, spread))
    return in_order(concerns)


def _sentence(group: Sequence[Finding], masked: Callable[[str], str]) -> str:
    first = group[0]
    opening = first.phrase.format(path=first.place.path, count=counted(len(group), first.noun))
    if not first.name:
        return f"{opening}{_lines([first.place])}."
    by_name: dict[str, list[Place]] = defaultdict(list)
    for each in group:
        by_name[each.name].append(each.place)
    names = list(by_name)
    shown = names if len(names) <= _MAX_NAMED else names[: _MAX_NAMED - 1]
    # A name is masked before it is shortened, as half a secret would no longer be recognised.
    parts = [headline(masked(name), most=80) + _lines(by_name[name]) for name in shown]
    left_out = len(group) - sum(len(by_name[name]) for name in shown)
    return f"{opening}: {listed(parts + [f'{left_out:,} more'] * bool(left_out))}."


def _lines(places: Sequence[Place]) -> str:
    lines = list(dict.fromkeys(place.line for place in places if place.line))
    return f" (line{'s' * (len(lines) > 1)} {listed(lines, most=4)})" if lines else ""


def whole_file(path: str, *, exists: bool) -> Place:
    return Place(path, None, Side.NEW if exists else Side.OLD)
