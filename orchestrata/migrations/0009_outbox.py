"""Gives each notification target a cursor, in place of one position for the whole repository."""

from hashlib import sha256
from typing import Any

import django.db.models.deletion
from django.db import migrations, models

MISSED = "Before the upgrade, the last notification did not reach every target."


def to_cursors(apps: Any, schema_editor: Any) -> None:
    """Start every target where its repository stood. The old error names no target, so all get it."""
    for repository in apps.get_model("orchestrata", "Repository").objects.all():
        for url in dict.fromkeys(repository.notify):
            apps.get_model("orchestrata", "Cursor").objects.create(
                repository=repository,
                consumer="notifications",
                target=sha256(url.encode(errors="backslashreplace")).hexdigest()[:32],
                position=repository.notified_event,
                error=MISSED if repository.notify_error else "",
            )


def from_cursors(apps: Any, schema_editor: Any) -> None:
    """Keep the position of the target that is furthest behind, so that no event is lost."""
    for repository in apps.get_model("orchestrata", "Repository").objects.all():
        if cursors := list(repository.cursors.filter(consumer="notifications")):
            repository.notified_event = min(cursor.position for cursor in cursors)
            repository.notify_error = max(cursor.error for cursor in cursors)
            repository.save(update_fields=["notified_event", "notify_error"])


class Migration(migrations.Migration):
    dependencies = [
        ("orchestrata", "0008_upstream_refusals"),
    ]

    operations = [
        migrations.CreateModel(
            name="Cursor",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("consumer", models.CharField(max_length=32)),
                (
                    "target",
                    models.CharField(help_text="A digest of the target's address.", max_length=32),
                ),
                (
                    "position",
                    models.PositiveBigIntegerField(
                        help_text="Only events with a higher id are sent."
                    ),
                ),
                ("delivered_at", models.DateTimeField(null=True)),
                (
                    "failures",
                    models.PositiveIntegerField(default=0, help_text="Failed attempts in a row."),
                ),
                ("failing_since", models.DateTimeField(null=True)),
                ("retry_at", models.DateTimeField(null=True)),
                (
                    "error",
                    models.TextField(
                        blank=True, help_text="The last failure, in words with no secret."
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="cursors",
                        to="orchestrata.repository",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("repository", "consumer", "target"), name="one_cursor"
                    )
                ],
            },
        ),
        migrations.RunPython(to_cursors, from_cursors),
        migrations.RemoveField(
            model_name="repository",
            name="notified_event",
        ),
        migrations.RemoveField(
            model_name="repository",
            name="notify_error",
        ),
    ]
