from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("orchestrata", "0009_outbox"),
    ]

    operations = [
        migrations.AlterField(
            model_name="notice",
            name="kind",
            field=models.CharField(
                choices=[
                    ("stale", "Stale"),
                    ("conflict", "Conflict"),
                    ("write_dropped", "Write Dropped"),
                    ("changes_requested", "Changes Requested"),
                    ("comment", "Comment"),
                    ("check_failed", "Check Failed"),
                    ("upstream_refused", "Upstream Refused"),
                    ("provider_gone", "Provider Gone"),
                    ("rollback_waiting", "Rollback Waiting"),
                    ("rollback_refused", "Rollback Refused"),
                    ("rewritten", "Rewritten"),
                    ("ended", "Ended"),
                ],
                max_length=24,
            ),
        ),
    ]
