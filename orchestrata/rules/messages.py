"""The messages of the commits that the gate puts on trunk."""

import re
from collections.abc import Iterable

from orchestrata.rules.wording import headline

_READS_AS_OURS = re.compile(r"^(?=orchestrata-|---|# -+ >8)", re.IGNORECASE | re.MULTILINE)


def promotion(
    *,
    requirement: str,
    summary: str,
    task: int,
    branch: int,
    authors: Iterable[str],
    promoter: str,
    history: str,
) -> str:
    subject = headline(requirement.partition("\n")[0])
    return _message(
        [subject, requirement.removeprefix(subject), summary],
        Task=task,
        Branch=branch,
        Authors=", ".join(authors),
        Promoter=promoter,
        History=history,
    )


def rollback(
    *, requirement: str, reason: str, task: int, branch: int, commit: str, by: str, history: str
) -> str:
    subject = headline(requirement.partition("\n")[0], most=88)
    return _message(
        [f"Roll back “{subject}”", f"This reverts commit {commit}.", reason],
        Task=task,
        Rollback=branch,
        Promoter=by,
        History=history,
    )


def trailers(message: str) -> dict[str, str]:
    """Returns the `Orchestrata-` trailers of a message's last paragraph, without that prefix."""
    return dict(
        re.findall(
            r"^Orchestrata-(\w+): (.*)$", message.rstrip().rpartition("\n\n")[2], re.MULTILINE
        )
    )


def _message(paragraphs: Iterable[str], **trailers: object) -> str:
    """Joins the paragraphs and appends the `Orchestrata-` trailers.

    Any line of user text that would forge a trailer, or hide the real ones, is indented.
    """
    text = "\n\n".join(filter(None, (paragraph.strip() for paragraph in paragraphs)))
    footer = "".join(f"Orchestrata-{name}: {value}\n" for name, value in trailers.items())
    return f"{_READS_AS_OURS.sub('  ', text)}\n\n{footer}"
