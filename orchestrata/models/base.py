from enum import StrEnum
from typing import Any

from django.db import models

from orchestrata.rules.subjects import Subject, SubjectKind
from orchestrata.rules.wording import spoken

MAX_ID = 2**63 - 1


def choices(enum: type[StrEnum]) -> list[tuple[str, str]]:
    return [(member.value, spoken(member.value).capitalize()) for member in enum]


class Row(models.Model):
    """The base class of the models, with helpers for partial saves and cached properties."""

    class Meta:
        abstract = True

    def forget(self, cached: str) -> None:
        """Clears the named cached property. Call it after changing the rows behind the property."""
        vars(self).pop(cached, None)

    def update(self, **values: Any) -> None:
        """Sets and saves only these fields, leaving any that others have written meanwhile."""
        for name, value in values.items():
            setattr(self, name, value)
        self.save(update_fields=values)


class SubjectRow(Row):
    """A row about one file or state key. Look it up by `digest`."""

    kind = models.CharField(max_length=8, choices=choices(SubjectKind))
    name = models.TextField()
    digest = models.CharField(max_length=32)
    likeness = models.CharField(max_length=32, help_text="Its digest, whatever its letter case.")

    class Meta:
        abstract = True

    @property
    def subject(self) -> Subject:
        return Subject(SubjectKind(self.kind), self.name)

    @subject.setter
    def subject(self, subject: Subject) -> None:
        self.kind, self.name, self.digest = subject.kind, subject.name, subject.digest
        self.likeness = subject.likeness
