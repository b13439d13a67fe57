"""The consumers of events. A consumer sends events elsewhere, and writes no row.

To add one, list it in `CONSUMERS`. The outbox then gives each of its targets a cursor, retries, a
line under Settings and metrics.
"""

from orchestrata.consumers import notifications
from orchestrata.consumers.base import Consumer

CONSUMERS = [
    Consumer(
        "notifications",
        wants=notifications.NEWSWORTHY,
        targets=notifications.targets,
        send=notifications.send,
        batch=notifications.EVENTS_PER_MESSAGE,
    ),
]
