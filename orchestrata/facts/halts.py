"""What resuming a halted repository would adopt."""

from orchestrata.facts import rewrites
from orchestrata.git.process import text
from orchestrata.git.upstream import LAST_SEEN_REF
from orchestrata.models import EventKind, Repository
from orchestrata.rules.halts import Adoption, OutsideCommit
from orchestrata.rules.wording import headline

COMMITS_SHOWN = 30


def named_commit(repository: Repository) -> str:
    """The commit that the latest halt names. Blank if trunk was deleted."""
    halt = repository.events.filter(kind=EventKind.REPOSITORY_HALTED).order_by("pk").last()
    return (halt.data["found"] if halt else None) or ""


def adoption(repository: Repository, commit: str | None = None) -> Adoption:
    """Returns what trunk would gain and lose by adopting `commit`, without using the network.

    `commit` defaults to where trunk was last seen.
    """
    git, tip = repository.git, repository.tip
    commit = commit or _last_seen(repository) or tip
    lost, gained = git.run("rev-list", "--count", "--left-right", f"{tip}...{commit}").split()
    log = git.run("log", f"-{COMMITS_SHOWN}", "--format=%H%x00%an%x00%s", f"{tip}..{commit}", "--")
    rows = (line.split("\0", 2) for line in text(log).split("\n") if line)
    newest = [
        OutsideCommit(id, headline(who, most=40), headline(subject)) for id, who, subject in rows
    ]
    return Adoption(commit, int(gained), int(lost), newest, rewrites.displaced(repository, commit))


def _last_seen(repository: Repository) -> str | None:
    if not repository.upstream:
        return repository.git.read_ref(repository.trunk_ref)
    # The last reading of the upstream counts only if it caused the halt. Otherwise the hosted
    # trunk was moved by hand, and that reading may be older than the gate's own last push.
    seen = repository.git.read_ref(LAST_SEEN_REF)
    return seen if seen == named_commit(repository) else None
