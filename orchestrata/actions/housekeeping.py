"""Repacking the hosted repositories to keep them quick. No object is ever pruned."""

from orchestrata.actions.lock import locked
from orchestrata.git import storage
from orchestrata.models import Repository


def tidy(repository: Repository) -> None:
    storage.repack(repository.git)
    with locked(repository):
        storage.pack_refs(repository.git)
