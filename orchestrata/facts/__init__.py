"""Reads the database and git into the frozen values that the rules judge. Writes no row."""

from orchestrata.facts import (
    builds,
    checks,
    commits,
    dispatch,
    gate,
    history,
    inference,
    pins,
    provenance,
    providers,
    queue,
    reviewers,
    rollback,
    snapshots,
    staleness,
    state,
)

__all__ = [
    "builds",
    "checks",
    "commits",
    "dispatch",
    "gate",
    "history",
    "inference",
    "pins",
    "provenance",
    "providers",
    "queue",
    "reviewers",
    "rollback",
    "snapshots",
    "staleness",
    "state",
]
