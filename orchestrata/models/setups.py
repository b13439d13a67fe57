"""A human's leave for a set-up to run on a proposal's own set-up files."""

from django.db import models

from orchestrata.models.base import Row
from orchestrata.models.identities import Identity
from orchestrata.models.repositories import Repository
from orchestrata.models.reviews import Revision


class SetupAllowance(Row):
    """Any tree with these set-up files may have the set-up that runs on this revision."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="setup_allowances")
    fingerprint = models.CharField(max_length=32, db_index=True)
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="setup_allowances")
    allowed_by = models.ForeignKey(Identity, models.PROTECT, related_name="+")
    # Its set-up failed, so a later revision that mends the cause needs leave for its own.
    has_failed = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"set-up of {self.revision}"
