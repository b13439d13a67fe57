"""Reads the database and git into the frozen values that the rules judge. Writes no row."""

from orchestrata.facts import (
    builds,
    commits,
    dispatch,
    gate,
    pins,
    provenance,
    providers,
    reviewers,
    rollback,
    snapshots,
    staleness,
    state,
)

__all__ = [
    "builds",
    "commits",
    "dispatch",
    "gate",
    "pins",
    "provenance",
    "providers",
    "reviewers",
    "rollback",
    "snapshots",
    "staleness",
    "state",
]
