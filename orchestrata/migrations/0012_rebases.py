from typing import Any

from django.db import migrations, models
from django.db.models import F, Max, OuterRef, Subquery
from django.db.models.functions import Coalesce


def number_revisions(apps: Any, schema_editor: Any) -> None:
    """Lets each revision stand only for itself, and finds the revision that it is a re-base of."""
    revisions = apps.get_model("orchestrata", "Revision").objects
    replaced = revisions.filter(
        branch=OuterRef("branch"), number__lt=OuterRef("number"), replaced=True
    )
    last = replaced.order_by().values("branch").annotate(last=Max("number")).values("last")
    revisions.update(stands_for=F("number"), authored=Coalesce(Subquery(last), 0) + 1)


class Migration(migrations.Migration):
    dependencies = [("orchestrata", "0011_reopened_tasks")]

    operations = [
        migrations.AddField(
            model_name="branch",
            name="is_stale",
            field=models.BooleanField(
                default=False, help_text="Its re-base waits until it is needed."
            ),
        ),
        migrations.AddField(
            model_name="revision",
            name="line_ranges",
            field=models.JSONField(
                default=dict,
                help_text="For each edited file: its old mode and blob, and the lines changed.",
            ),
        ),
        migrations.AddField(
            model_name="revision",
            name="authored",
            field=models.PositiveIntegerField(
                default=0,
                help_text="The revision that this one is a re-base of, or its own number if it is none.",
            ),
            preserve_default=False,
        ),
        migrations.AddField(
            model_name="revision",
            name="stands_for",
            field=models.PositiveIntegerField(
                default=0, help_text="The oldest revision whose review holds for this one too."
            ),
            preserve_default=False,
        ),
        migrations.RunPython(number_revisions, migrations.RunPython.noop),
    ]
