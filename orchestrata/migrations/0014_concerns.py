from typing import Any

from django.db import migrations, models


def read_open_proposals(apps: Any, schema_editor: Any) -> None:
    """Has the background job find the concerns of the work that is in review."""
    branches = apps.get_model("orchestrata", "Branch").objects
    branches.filter(state__in=["proposed", "approved"]).update(due=True)


class Migration(migrations.Migration):
    dependencies = [("orchestrata", "0013_threads")]

    operations = [
        migrations.AddField(
            model_name="repository",
            name="quiet_concerns",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="revision",
            name="concerns",
            field=models.JSONField(
                help_text="Null until a revision from before is read.", null=True
            ),
        ),
        migrations.RunPython(read_open_proposals, migrations.RunPython.noop),
    ]
