import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="FailedSignIn",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64)),
                ("address", models.CharField(max_length=64)),
                ("at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Identity",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                (
                    "last_login",
                    models.DateTimeField(blank=True, null=True, verbose_name="last login"),
                ),
                ("name", models.CharField(max_length=64, unique=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[("human", "Human"), ("agent", "Agent")], max_length=8
                    ),
                ),
                ("roles", models.JSONField(default=list)),
                ("principal", models.CharField(max_length=64)),
                ("is_active", models.BooleanField(default=True)),
                ("last_seen", models.DateTimeField(blank=True, null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "verbose_name_plural": "identities",
                "ordering": ["name"],
                "constraints": [
                    models.UniqueConstraint(
                        django.db.models.functions.text.Lower("name"),
                        name="identity_name_ignoring_case",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("kind", "agent"),
                            ("principal", django.db.models.functions.text.Lower("name")),
                            _connector="OR",
                        ),
                        name="human_is_own_principal",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Branch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("working", "Working"),
                            ("proposed", "Proposed"),
                            ("approved", "Approved"),
                            ("promoted", "Promoted"),
                            ("rolled_back", "Rolled back"),
                            ("abandoned", "Abandoned"),
                            ("failed", "Failed"),
                            ("reconciled", "Reconciled"),
                        ],
                        max_length=16,
                    ),
                ),
                ("summary", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("proposed_at", models.DateTimeField(null=True)),
                (
                    "base",
                    models.CharField(
                        help_text="The trunk commit that it was last put on.", max_length=40
                    ),
                ),
                ("head", models.CharField(blank=True, max_length=40)),
                (
                    "commit",
                    models.CharField(blank=True, help_text="Its commit on trunk.", max_length=40),
                ),
                ("dispatch_move", models.PositiveIntegerField()),
                (
                    "redispatch_move",
                    models.PositiveIntegerField(help_text="Its latest dispatch or re-dispatch."),
                ),
                (
                    "head_move",
                    models.PositiveIntegerField(
                        help_text="The last move in the history of its head."
                    ),
                ),
                ("noticed_move", models.PositiveIntegerField(default=0)),
                ("landed_move", models.PositiveIntegerField(default=0)),
                (
                    "edits",
                    models.PositiveIntegerField(
                        default=0, help_text="Counts changes of head and writes."
                    ),
                ),
                ("analysed_head", models.CharField(blank=True, max_length=40)),
                (
                    "built_on",
                    models.JSONField(
                        default=dict, help_text="Each pinned provider's `edits` back then."
                    ),
                ),
                ("lease_expires_at", models.DateTimeField()),
                ("lapsed", models.BooleanField(default=False)),
                ("error", models.TextField(blank=True, help_text="Why it ended without landing.")),
                ("member_name", models.TextField(blank=True)),
                (
                    "unclaimed",
                    models.BooleanField(
                        default=False, help_text="A merge node, which has no holder."
                    ),
                ),
                ("blockers", models.JSONField(default=list)),
                (
                    "is_blocked",
                    models.BooleanField(default=False, help_text="By something nobody can accept."),
                ),
                ("why_only_a_human", models.TextField(blank=True)),
                (
                    "route",
                    models.CharField(
                        blank=True, choices=[("human", "Human"), ("agent", "Agent")], max_length=8
                    ),
                ),
                ("route_reason", models.TextField(blank=True)),
                (
                    "due",
                    models.BooleanField(
                        default=False, help_text="The background job must look at it again."
                    ),
                ),
                (
                    "assignee",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "authors",
                    models.ManyToManyField(related_name="authored", to=settings.AUTH_USER_MODEL),
                ),
            ],
            options={
                "verbose_name_plural": "branches",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Credential",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(choices=[("token", "Token"), ("link", "Link")], max_length=8),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "identity",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="credentials",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Group",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "policy",
                    models.CharField(
                        choices=[
                            ("all_or_nothing", "All or nothing"),
                            ("partial_coverage", "Partial coverage"),
                        ],
                        max_length=24,
                    ),
                ),
                ("quorum", models.PositiveIntegerField()),
                ("reducers", models.JSONField(default=dict)),
                (
                    "declared",
                    models.JSONField(default=dict, help_text="Each member's paths and keys."),
                ),
                ("encoded_context", models.TextField()),
                ("deadline", models.DateTimeField(null=True)),
                ("settled_at", models.DateTimeField(null=True)),
                ("failure", models.TextField(blank=True)),
                ("code", models.CharField(blank=True, max_length=32)),
                ("encoded_values", models.JSONField(default=dict)),
                (
                    "merge",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="reconciles",
                        to="orchestrata.branch",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddField(
            model_name="branch",
            name="group",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="members",
                to="orchestrata.group",
            ),
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("stale", "Stale"),
                            ("conflict", "Conflict"),
                            ("write_dropped", "Write Dropped"),
                            ("changes_requested", "Changes Requested"),
                            ("comment", "Comment"),
                            ("check_failed", "Check Failed"),
                            ("provider_gone", "Provider Gone"),
                            ("rollback_waiting", "Rollback Waiting"),
                            ("rollback_refused", "Rollback Refused"),
                            ("ended", "Ended"),
                        ],
                        max_length=24,
                    ),
                ),
                ("detail", models.TextField()),
                ("paths", models.JSONField(default=list)),
                ("line", models.PositiveIntegerField(null=True)),
                (
                    "quote",
                    models.TextField(blank=True, help_text="That line as the reviewer saw it."),
                ),
                ("revision", models.PositiveIntegerField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "branch",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notices",
                        to="orchestrata.branch",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Party",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("principal", models.CharField(max_length=64)),
                (
                    "side",
                    models.CharField(
                        choices=[("author", "Author"), ("promoter", "Promoter")], max_length=8
                    ),
                ),
                (
                    "branch",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="parties",
                        to="orchestrata.branch",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "parties",
            },
        ),
        migrations.CreateModel(
            name="Receipt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=64)),
                ("request", models.CharField(max_length=64)),
                ("status", models.PositiveSmallIntegerField()),
                ("content_type", models.CharField(max_length=100)),
                ("body", models.BinaryField()),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                (
                    "identity",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="receipts",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Repository",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64, unique=True)),
                ("trunk", models.TextField()),
                ("imported_commit", models.CharField(max_length=40)),
                ("tip", models.CharField(max_length=40)),
                ("last_move", models.PositiveIntegerField(default=0)),
                (
                    "halted",
                    models.TextField(blank=True, help_text="Why; blank while the repository runs."),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("requester_may_promote", models.BooleanField(default=True)),
                ("human_paths", models.JSONField(blank=True, default=list)),
                ("barrier_paths", models.JSONField(blank=True, default=list)),
                ("quiet_paths", models.JSONField(blank=True, default=list)),
                ("lease_seconds", models.PositiveIntegerField(default=7200)),
                ("checks", models.JSONField(blank=True, default=list)),
                ("poll_seconds", models.PositiveIntegerField(default=5)),
                (
                    "notify",
                    models.JSONField(
                        blank=True, default=list, help_text="Apprise URLs, which are secret."
                    ),
                ),
                (
                    "upstream",
                    models.TextField(blank=True, help_text="Its address, less any credentials."),
                ),
                ("upstream_read_at", models.DateTimeField(null=True)),
                ("upstream_error", models.TextField(blank=True)),
                ("notified_event", models.PositiveBigIntegerField(default=0)),
                ("notify_error", models.TextField(blank=True)),
                (
                    "routed_for",
                    models.JSONField(
                        default=list,
                        help_text="The reviewer agents that were present when routes were last set.",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "repositories",
                "ordering": ["name"],
                "constraints": [
                    models.UniqueConstraint(
                        django.db.models.functions.text.Lower("name"),
                        name="repository_name_ignoring_case",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="RefusalCount",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("kind", models.CharField(max_length=40)),
                ("code", models.CharField(max_length=32)),
                ("count", models.PositiveIntegerField()),
                (
                    "actor",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="orchestrata.repository",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Precondition",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(choices=[("file", "File"), ("state", "State")], max_length=8),
                ),
                ("name", models.TextField()),
                ("digest", models.CharField(max_length=32)),
                (
                    "likeness",
                    models.CharField(
                        help_text="Its digest, whatever its letter case.", max_length=32
                    ),
                ),
                ("encoded", models.TextField()),
                (
                    "provenance",
                    models.CharField(
                        choices=[
                            ("base", "Base"),
                            ("committed", "Committed"),
                            ("own", "Own"),
                            ("speculative", "Speculative"),
                            ("none", "None"),
                        ],
                        default="none",
                        max_length=16,
                    ),
                ),
                ("providers", models.JSONField(default=list)),
                ("found", models.TextField(blank=True)),
                (
                    "branch",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="preconditions",
                        to="orchestrata.branch",
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="preconditions",
                        to="orchestrata.repository",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Pin",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("plain", "Plain"),
                            ("carried", "Carried"),
                            ("same_change", "Same change"),
                            ("precondition", "Precondition"),
                            ("inferred", "Inferred"),
                        ],
                        max_length=16,
                    ),
                ),
                ("reason", models.TextField()),
                (
                    "state",
                    models.CharField(
                        choices=[("held", "Held"), ("released", "Released"), ("broken", "Broken")],
                        default="held",
                        max_length=16,
                    ),
                ),
                (
                    "encoded",
                    models.TextField(blank=True, help_text="The predicate to re-validate, if any."),
                ),
                (
                    "digest",
                    models.CharField(
                        blank=True, help_text="Of the predicate's subject.", max_length=32
                    ),
                ),
                ("once", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "dependent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pins",
                        to="orchestrata.branch",
                    ),
                ),
                (
                    "provider",
                    models.ForeignKey(
                        help_text="Null where the precondition holds without any other branch.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pins_provided",
                        to="orchestrata.branch",
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pins",
                        to="orchestrata.repository",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="NameChange",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "move",
                    models.PositiveIntegerField(help_text="Null until it is on trunk.", null=True),
                ),
                ("is_removal", models.BooleanField()),
                ("word", models.CharField(max_length=100)),
                ("path", models.TextField()),
                ("symbol", models.TextField(blank=True)),
                ("is_member", models.BooleanField()),
                (
                    "branch",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="name_changes",
                        to="orchestrata.branch",
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="name_changes",
                        to="orchestrata.repository",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Move",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("promotion", "Promotion"),
                            ("rollback", "Rollback"),
                            ("outside", "Outside"),
                        ],
                        max_length=16,
                    ),
                ),
                ("parent", models.CharField(max_length=40)),
                ("commit", models.CharField(max_length=40)),
                ("reason", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "actor",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "branch",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="moves",
                        to="orchestrata.branch",
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="moves",
                        to="orchestrata.repository",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.CreateModel(
            name="Intent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("push", "Push"),
                            ("promotion", "Promotion"),
                            ("rollback", "Rollback"),
                            ("outside", "Outside"),
                        ],
                        max_length=16,
                    ),
                ),
                ("ref", models.TextField()),
                ("old", models.CharField(max_length=40)),
                ("new", models.CharField(max_length=40)),
                (
                    "steps",
                    models.JSONField(
                        help_text="For each commit, what the bookkeeping needs to know."
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "actor",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="intents",
                        to="orchestrata.repository",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddField(
            model_name="group",
            name="repository",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="groups",
                to="orchestrata.repository",
            ),
        ),
        migrations.CreateModel(
            name="CheckRun",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("tree", models.CharField(max_length=40)),
                ("commit", models.CharField(max_length=40)),
                ("digest", models.CharField(max_length=32)),
                ("definition", models.JSONField()),
                ("is_outside", models.BooleanField()),
                ("is_for_landing", models.BooleanField(default=False)),
                ("superseded", models.BooleanField(default=False)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("passed", "Passed"),
                            ("failed", "Failed"),
                        ],
                        default="pending",
                        max_length=8,
                    ),
                ),
                ("cause", models.TextField(blank=True, help_text="Why it failed.")),
                ("log", models.TextField(blank=True)),
                ("starts", models.PositiveSmallIntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "deadline",
                    models.DateTimeField(help_text="For an outside checker's report.", null=True),
                ),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "branches",
                    models.ManyToManyField(related_name="check_runs", to="orchestrata.branch"),
                ),
                (
                    "reporter",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="check_runs",
                        to="orchestrata.repository",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="BranchCommit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("commit", models.CharField(max_length=40)),
                (
                    "contained",
                    models.BooleanField(
                        default=True,
                        help_text="False once forced off, or once the branch lands only carrying it.",
                    ),
                ),
                (
                    "branch",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pushed_commits",
                        to="orchestrata.branch",
                    ),
                ),
                (
                    "pusher",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pushed_commits",
                        to="orchestrata.repository",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddField(
            model_name="branch",
            name="repository",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="branches",
                to="orchestrata.repository",
            ),
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("head", models.CharField(blank=True, max_length=40)),
                ("trunk_commit", models.CharField(max_length=40)),
                ("trunk_move", models.PositiveIntegerField()),
                (
                    "onto",
                    models.CharField(
                        help_text="The change runs from here to `commit`.", max_length=40
                    ),
                ),
                ("commit", models.CharField(max_length=40)),
                ("tree", models.CharField(max_length=40)),
                (
                    "readings",
                    models.CharField(
                        help_text="A digest of what its preconditions read.", max_length=64
                    ),
                ),
                (
                    "state_writes",
                    models.JSONField(default=dict, help_text="Each key's value, encoded."),
                ),
                ("files", models.PositiveIntegerField()),
                ("additions", models.PositiveIntegerField()),
                ("deletions", models.PositiveIntegerField()),
                (
                    "has_names",
                    models.BooleanField(
                        default=False, help_text="It changes code that was analysed."
                    ),
                ),
                (
                    "unanalysed",
                    models.JSONField(
                        default=dict, help_text="Some of the other files, each with why."
                    ),
                ),
                ("unanalysed_count", models.PositiveIntegerField(default=0)),
                (
                    "underneath",
                    models.JSONField(
                        default=dict, help_text="The drift that it was re-based over."
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "overtaken_by",
                    models.JSONField(default=dict, help_text="The drift that made it stale."),
                ),
                (
                    "replaced",
                    models.BooleanField(
                        default=False, help_text="An author has changed the branch."
                    ),
                ),
                (
                    "handed_over",
                    models.JSONField(help_text="The findings accepted in a hand-over.", null=True),
                ),
                ("recorded_blockers", models.JSONField(default=list)),
                (
                    "branch",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="revisions",
                        to="orchestrata.branch",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.AddField(
            model_name="branch",
            name="revision",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="orchestrata.revision",
            ),
        ),
        migrations.CreateModel(
            name="Approval",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("accepted", models.JSONField(default=list)),
                ("reason", models.TextField(blank=True)),
                (
                    "queued_at",
                    models.DateTimeField(
                        help_text="When its own checks were seen to pass.", null=True
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "promoter",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "branch",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="approval",
                        to="orchestrata.branch",
                    ),
                ),
                (
                    "party",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="orchestrata.party",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="orchestrata.revision",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Task",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("requirement", models.TextField()),
                ("fingerprint", models.CharField(max_length=64)),
                ("paths", models.JSONField(default=list)),
                ("keys", models.JSONField(default=list)),
                (
                    "reach",
                    models.TextField(
                        help_text="The folders, files and keys that it declared, one to a line."
                    ),
                ),
                ("base", models.CharField(max_length=40)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("in_flight", "In flight"),
                            ("promoted", "Promoted"),
                            ("rolled_back", "Rolled back"),
                            ("cancelled", "Cancelled"),
                        ],
                        max_length=16,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "follows",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="orchestrata.task",
                    ),
                ),
                (
                    "latest_branch",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="orchestrata.branch",
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tasks",
                        to="orchestrata.repository",
                    ),
                ),
                (
                    "requester",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddField(
            model_name="group",
            name="task",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="group",
                to="orchestrata.task",
            ),
        ),
        migrations.CreateModel(
            name="Flag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.TextField()),
                (
                    "raised_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "raised_on",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="orchestrata.branch",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="flags",
                        to="orchestrata.task",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("kind", models.CharField(max_length=40)),
                ("code", models.CharField(blank=True, max_length=32)),
                ("is_refusal", models.BooleanField()),
                ("summary", models.TextField()),
                ("data", models.JSONField(default=dict)),
                (
                    "link",
                    models.CharField(
                        help_text="A hash of it and of the link before it.", max_length=64
                    ),
                ),
                (
                    "actor",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "branch",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="events",
                        to="orchestrata.branch",
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        help_text="Null for identities' events, which belong to every repository's history.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="events",
                        to="orchestrata.repository",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="events",
                        to="orchestrata.task",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddField(
            model_name="branch",
            name="task",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="branches",
                to="orchestrata.task",
            ),
        ),
        migrations.CreateModel(
            name="Touch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(choices=[("file", "File"), ("state", "State")], max_length=8),
                ),
                ("name", models.TextField()),
                ("digest", models.CharField(max_length=32)),
                (
                    "likeness",
                    models.CharField(
                        help_text="Its digest, whatever its letter case.", max_length=32
                    ),
                ),
                (
                    "number",
                    models.PositiveIntegerField(help_text="The move's, repeated for the indexes."),
                ),
                (
                    "move",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="touches",
                        to="orchestrata.move",
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="touches",
                        to="orchestrata.repository",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "touches",
            },
        ),
        migrations.CreateModel(
            name="Usage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("word", models.CharField(max_length=100)),
                ("places", models.JSONField()),
                (
                    "branch",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="usages",
                        to="orchestrata.branch",
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="usages",
                        to="orchestrata.repository",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="WaitingRollback",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("targets", models.JSONField()),
                ("leaving", models.JSONField()),
                ("reason", models.TextField()),
                ("accept", models.JSONField(default=list)),
                ("tree", models.CharField(max_length=40)),
                (
                    "actor",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="waiting_rollbacks",
                        to="orchestrata.repository",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Write",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(choices=[("file", "File"), ("state", "State")], max_length=8),
                ),
                ("name", models.TextField()),
                ("digest", models.CharField(max_length=32)),
                (
                    "likeness",
                    models.CharField(
                        help_text="Its digest, whatever its letter case.", max_length=32
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("speculative", "Speculative"),
                            ("committed", "Committed"),
                            ("retracted", "Retracted"),
                        ],
                        default="speculative",
                        max_length=16,
                    ),
                ),
                (
                    "encoded",
                    models.TextField(
                        blank=True, help_text="A key's value as JSON; blank deletes it."
                    ),
                ),
                (
                    "move",
                    models.PositiveIntegerField(help_text="The move that committed it.", null=True),
                ),
                (
                    "branch",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="writes",
                        to="orchestrata.branch",
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="writes",
                        to="orchestrata.repository",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="party",
            index=models.Index(
                fields=["principal", "side", "branch"], name="orchestrata_princip_6a47c7_idx"
            ),
        ),
        migrations.AddConstraint(
            model_name="party",
            constraint=models.UniqueConstraint(
                fields=("branch", "principal"), name="no_self_merge"
            ),
        ),
        migrations.AddConstraint(
            model_name="receipt",
            constraint=models.UniqueConstraint(fields=("identity", "key"), name="one_receipt"),
        ),
        migrations.AddIndex(
            model_name="refusalcount",
            index=models.Index(fields=["actor", "day"], name="orchestrata_actor_i_84d124_idx"),
        ),
        migrations.AddIndex(
            model_name="refusalcount",
            index=models.Index(fields=["day"], name="orchestrata_day_3f780b_idx"),
        ),
        migrations.AddIndex(
            model_name="precondition",
            index=models.Index(
                fields=["repository", "digest"], name="orchestrata_reposit_5a5002_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="precondition",
            index=models.Index(
                fields=["repository", "provenance"], name="orchestrata_reposit_5e8eaf_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="pin",
            index=models.Index(
                fields=["repository", "digest", "state"], name="orchestrata_reposit_c87aa6_idx"
            ),
        ),
        migrations.AddConstraint(
            model_name="pin",
            constraint=models.CheckConstraint(
                condition=models.Q(("provider", models.F("dependent")), _negated=True),
                name="no_pin_on_itself",
            ),
        ),
        migrations.AddIndex(
            model_name="namechange",
            index=models.Index(
                fields=["repository", "word"], name="orchestrata_reposit_2a7637_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="namechange",
            index=models.Index(
                fields=["repository", "move"], name="orchestrata_reposit_dd985e_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="move",
            index=models.Index(
                fields=["repository", "commit"], name="orchestrata_reposit_e5586a_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="move",
            index=models.Index(fields=["repository", "id"], name="orchestrata_reposit_60ed3b_idx"),
        ),
        migrations.AddConstraint(
            model_name="move",
            constraint=models.UniqueConstraint(
                fields=("repository", "number"), name="trunk_is_linear"
            ),
        ),
        migrations.AddConstraint(
            model_name="move",
            constraint=models.UniqueConstraint(
                fields=("branch", "kind"), name="lands_and_leaves_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="move",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("kind", "outside"),
                    models.Q(("actor__isnull", False), ("branch__isnull", False)),
                    _connector="OR",
                ),
                name="gated_move_names_who",
            ),
        ),
        migrations.AddIndex(
            model_name="checkrun",
            index=models.Index(
                fields=["repository", "state"], name="orchestrata_reposit_22bd74_idx"
            ),
        ),
        migrations.AddConstraint(
            model_name="checkrun",
            constraint=models.UniqueConstraint(
                condition=models.Q(("superseded", False)),
                fields=("repository", "tree", "digest"),
                name="checked_once",
            ),
        ),
        migrations.AddIndex(
            model_name="branchcommit",
            index=models.Index(fields=["commit"], name="orchestrata_commit_c87724_idx"),
        ),
        migrations.AddConstraint(
            model_name="branchcommit",
            constraint=models.UniqueConstraint(fields=("branch", "commit"), name="pushed_once"),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.UniqueConstraint(fields=("branch", "number"), name="one_revision"),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                fields=["repository", "fingerprint"], name="orchestrata_reposit_427cb2_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                fields=["repository", "state", "id"], name="orchestrata_reposit_fc8918_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="group",
            index=models.Index(
                fields=["repository", "settled_at"], name="orchestrata_reposit_140642_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["repository", "id"], name="orchestrata_reposit_b51936_idx"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["kind", "id"], name="orchestrata_kind_73b5c8_idx"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["code", "id"], name="orchestrata_code_3fb5fb_idx"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["actor", "id"], name="orchestrata_actor_i_c11a03_idx"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("is_refusal", True)), fields=["id"], name="refusals"
            ),
        ),
        migrations.AddIndex(
            model_name="branch",
            index=models.Index(
                fields=["repository", "state", "lease_expires_at"],
                name="orchestrata_reposit_25d540_idx",
            ),
        ),
        migrations.AddIndex(
            model_name="branch",
            index=models.Index(
                fields=["repository", "is_blocked", "state"], name="orchestrata_reposit_ecc4d9_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="branch",
            index=models.Index(fields=["state", "route"], name="orchestrata_state_5c8950_idx"),
        ),
        migrations.AddIndex(
            model_name="branch",
            index=models.Index(
                condition=models.Q(("due", True)), fields=["repository"], name="due_branches"
            ),
        ),
        migrations.AddIndex(
            model_name="touch",
            index=models.Index(
                fields=["repository", "number"], name="orchestrata_reposit_b58417_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="touch",
            index=models.Index(
                fields=["repository", "digest", "number"], name="orchestrata_reposit_5dbbd2_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="usage",
            index=models.Index(
                fields=["repository", "word"], name="orchestrata_reposit_5dcaf4_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="write",
            index=models.Index(
                fields=["repository", "digest", "status", "move"],
                name="orchestrata_reposit_1e954a_idx",
            ),
        ),
        migrations.AddIndex(
            model_name="write",
            index=models.Index(
                fields=["repository", "kind", "status"], name="orchestrata_reposit_523c13_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="write",
            index=models.Index(
                fields=["repository", "likeness", "status"], name="orchestrata_reposit_6565db_idx"
            ),
        ),
        migrations.AddConstraint(
            model_name="write",
            constraint=models.UniqueConstraint(fields=("branch", "digest"), name="one_write"),
        ),
    ]
