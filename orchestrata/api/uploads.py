"""Reading a large request at its sender's pace."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import close_old_connections


@contextmanager
def waiting_for_sender(request: Any) -> Iterator[None]:
    """Frees the request's pooled connection, and its turn in `web.admission`, during the block."""
    close_old_connections()
    with request.stand_aside():
        yield
