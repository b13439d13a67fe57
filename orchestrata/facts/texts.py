"""A file's lines as they may be shown to anyone, with every secret in them hidden."""

from orchestrata.analysis.secrets import masked
from orchestrata.git import diffs
from orchestrata.git.process import text
from orchestrata.git.repository import GitRepository
from orchestrata.git.trees import TreeEntry

QUOTED_BYTES = 500


def content(git: GitRepository, entry: TreeEntry) -> bytes:
    """Returns the file's bytes with each secret replaced. Every line keeps its number."""
    # Latin-1 gives each byte a character of its own, so whatever is not a secret stays as it is.
    return masked(diffs.content(git, entry).decode("latin-1"), is_whole_file=True).encode("latin-1")


def lines(git: GitRepository, entry: TreeEntry) -> list[bytes]:
    """Returns the file's lines, without their line breaks."""
    found = content(git, entry)
    return found.removesuffix(b"\n").split(b"\n") if found else []


def quoted(line: bytes) -> str:
    return text(line[:QUOTED_BYTES].rstrip(b"\r"))
