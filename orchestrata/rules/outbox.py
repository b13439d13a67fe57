"""How the outbox recognises a target, and how long it waits after a failure."""

from datetime import datetime, timedelta
from hashlib import sha256

FIRST_PAUSE, LONGEST_PAUSE = timedelta(seconds=5), timedelta(minutes=10)


def digest(address: str) -> str:
    """Returns a hash that identifies a target without its address, which may hold a token."""
    return sha256(address.encode(errors="backslashreplace")).hexdigest()[:32]


def pause(failures: int) -> timedelta:
    """The wait after this many failures in a row. It doubles each time, up to a limit."""
    return min(FIRST_PAUSE * (1 << min(failures - 1, 20)), LONGEST_PAUSE)


def may_try(retry_at: datetime | None, now: datetime) -> bool:
    """Whether the pause is over. A pause that looks too long means that the clock was set back."""
    return retry_at is None or not now < retry_at <= now + LONGEST_PAUSE
