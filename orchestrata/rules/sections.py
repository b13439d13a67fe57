"""The headings and entries of a list such as a changelog, in Markdown or reStructuredText."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

from orchestrata.rules.edits import Lines

_BULLETS = (b"- ", b"* ", b"+ ")
_HASHES = re.compile(rb"#{1,6}(?=\s)")
_UNDERLINE = re.compile(rb"([=~^-])\1{2,}\s*")


@dataclass
class _Block:
    """A line at the margin, with the underline, indented lines and blank lines that follow it."""

    start: int
    lines: list[bytes]

    @property
    def title(self) -> bytes:
        return self.lines[0].strip()

    @property
    def level(self) -> int:
        """The depth of a heading, from 1. An entry has level 0."""
        if hashes := _HASHES.match(self.lines[0]):
            return hashes.end()
        underline = _UNDERLINE.fullmatch(self.lines[1]) if self.title and self.lines[1:] else None
        return b"=-~^".index(underline[1]) + 1 if underline else 0


@dataclass
class _Section:
    # The headings that the section stands under, and then its own. Empty above the first heading.
    headings: list[_Block]
    entries: list[_Block] = field(default_factory=list)

    @property
    def titles(self) -> list[bytes]:
        return [heading.title for heading in self.headings]

    def add(self, entries: list[_Block]) -> None:
        """Appends the entries, skipping a start that both lists share and any repeated bullet."""
        texts = [b"".join(entry.lines).strip() for entry in self.entries]
        is_shared = True
        for position, entry in enumerate(entries):
            text = b"".join(entry.lines).strip()
            is_shared = is_shared and texts[position : position + 1] == [text]
            if not (is_shared or (text.startswith(_BULLETS) and text in texts)):
                self.entries.append(entry)


def combined(ours: Lines, theirs: Lines) -> Lines:
    """Merges two insertions at one place, keeping every entry under its own headings."""
    merged = _sections(ours)
    for section in _sections(theirs):
        if same := [each for each in merged if each.titles == section.titles]:
            same[-1].add(section.entries)
            continue
        parents = section.titles[:-1]
        siblings = [at for at, each in enumerate(merged) if each.titles[: len(parents)] == parents]
        # Their section goes before any shallower heading of ours, or it would become part of that
        # heading's section.
        shallower = (
            at
            for at in siblings
            if merged[at].headings[len(parents) :]
            and merged[at].headings[-1].level < section.headings[-1].level
        )
        merged.insert(next(shallower, siblings[-1] + 1), section)
    blocks = chain(*([*each.headings[-1:], *each.entries] for each in merged))
    return [line for block in blocks for line in block.lines]


def headings_over(above: Lines, inserted: Lines) -> Iterator[int]:
    """Yields the indexes in `above` of the headings over `inserted`, which follows `above`."""
    first = next((block for block in _blocks(inserted) if block.title), None)
    for heading in _sections(above)[-1].headings if first else ():
        if first and not 0 < first.level <= heading.level:
            yield from range(heading.start, heading.start + len(heading.lines))


def heading_lines(lines: Lines) -> set[bytes]:
    return {line for block in _blocks(lines) if block.level for line in block.lines}


def _sections(lines: Lines) -> list[_Section]:
    found = [_Section([])]
    for block in _blocks(lines):
        if block.level:
            parents = [each for each in found[-1].headings if each.level < block.level]
            found.append(_Section([*parents, block]))
        else:
            found[-1].entries.append(block)
    return found


def _blocks(lines: Lines) -> list[_Block]:
    blocks: list[_Block] = []
    for index, line in enumerate(lines):
        if blocks and (line[:1].isspace() or _UNDERLINE.fullmatch(line)):
            blocks[-1].lines.append(line)
        else:
            blocks.append(_Block(index, [line]))
    return blocks
