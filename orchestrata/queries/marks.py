"""What stands beside a revision's diff: its threads, its concerns and one reader's marks."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from orchestrata.git import edits
from orchestrata.git.diffs import FileDiff
from orchestrata.git.repository import GitRepository
from orchestrata.models import Branch, Identity, Revision
from orchestrata.queries.threads import PlacedThread
from orchestrata.rules.comments import Side
from orchestrata.rules.concerns import Concern
from orchestrata.rules.edits import digest_of
from orchestrata.rules.lines import Span
from orchestrata.rules.rebases import CONTEXT_LINES

LineKey = tuple[Side, int]


@dataclass
class FileMarks:
    threads: list[PlacedThread] = field(default_factory=list)
    concerns: list[Concern] = field(default_factory=list)
    threads_at: defaultdict[LineKey, list[PlacedThread]] = field(
        default_factory=lambda: defaultdict(list)
    )
    concerns_at: defaultdict[LineKey, list[Concern]] = field(
        default_factory=lambda: defaultdict(list)
    )
    is_viewed: bool = False
    # Whether the reader marked an earlier version of this file's change.
    was_viewed: bool = False

    @property
    def open_threads(self) -> int:
        return sum(not each.thread.resolved_by_id for each in self.threads)

    def lines(self, side: Side) -> Iterator[Span]:
        """Yields the lines that the diff must show for its threads and concerns to stand there."""
        for its_side, line in (*self.threads_at, *self.concerns_at):
            if its_side is side:
                yield Span(line, line + 1).widened(CONTEXT_LINES)


@dataclass
class Marks:
    threads: Sequence[PlacedThread] = ()
    concerns: Sequence[Concern] = ()
    # The digests of the reader's viewed changes, by path.
    viewed: dict[str, set[str]] = field(default_factory=dict)

    def on(self, git: GitRepository, file: FileDiff, sides: Collection[Side]) -> FileMarks:
        """Returns one file's marks. Only on `sides` are the diff's line numbers the revision's."""
        found, names = FileMarks(), (file.path, file.old_path)
        for each in self.threads:
            if each.anchor.path in names:
                found.threads.append(each)
                if each.anchor.line and each.anchor.side in sides:
                    found.threads_at[each.anchor.side, each.anchor.line].append(each)
        for concern in self.concerns:
            if places := [place for place in concern.places if place.path in names]:
                found.concerns.append(concern)
                for key in {(each.side, each.line) for each in places if each.side in sides}:
                    if key[1]:
                        found.concerns_at[key[0], key[1]].append(concern)
        if digests := self.viewed.get(file.path):
            found.is_viewed = digest_of(file.path, edits.of_file(git, file).hunks) in digests
            found.was_viewed = not found.is_viewed
        return found


def load(
    branch: Branch, revision: Revision, threads: Sequence[PlacedThread], reader: Identity | None
) -> Marks:
    """Gathers a revision's marks. Without a reader, no file counts as viewed."""
    viewed: dict[str, set[str]] = {}
    if reader:
        rows = branch.task.viewed_files.filter(reader=reader)
        for path, digest in rows.values_list("path", "digest"):
            viewed.setdefault(path, set()).add(digest)
    return Marks(threads, revision.concern_list, viewed)
