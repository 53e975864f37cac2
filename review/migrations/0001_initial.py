import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("linkage", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="FilePair",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64)),
                ("context_a", models.JSONField(default=list)),
                ("context_b", models.JSONField(default=list)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="linkage.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Pair",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("row_a", models.PositiveBigIntegerField()),
                ("row_b", models.PositiveBigIntegerField()),
                ("wanted", models.PositiveSmallIntegerField()),
                ("reviews", models.PositiveSmallIntegerField(default=0)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Awaiting review"),
                            ("disputed", "Awaiting adjudication"),
                            ("settled", "Settled"),
                        ],
                        default="open",
                        max_length=10,
                    ),
                ),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[("match", "Match"), ("non-match", "Non-match"), ("unsure", "Unsure")],
                        max_length=10,
                    ),
                ),
                ("rival", models.PositiveBigIntegerField(null=True)),
                ("split", models.BooleanField(default=False)),
                ("changed", models.DateTimeField(null=True)),
                (
                    "files",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pairs",
                        to="review.filepair",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Lease",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("adjudicating", models.BooleanField(default=False)),
                ("expires", models.DateTimeField()),
                ("skipped", models.BooleanField(default=False)),
                ("desk", models.CharField(max_length=32)),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "pair",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="leases",
                        to="review.pair",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Policy",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "reviews",
                    models.PositiveSmallIntegerField(
                        choices=[(1, "1"), (2, "2"), (3, "3")], default=1, verbose_name="Reviews of each pair"
                    ),
                ),
                (
                    "overlap",
                    models.PositiveSmallIntegerField(
                        default=0,
                        help_text="The share of pairs that get one more review, to measure agreement.",
                        validators=[django.core.validators.MaxValueValidator(100)],
                        verbose_name="Overlap (%)",
                    ),
                ),
                (
                    "lease_minutes",
                    models.PositiveSmallIntegerField(
                        default=10,
                        help_text="Pairs held by someone who has been idle this long go to another reviewer.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1440),
                        ],
                        verbose_name="Lease (minutes)",
                    ),
                ),
                (
                    "masked",
                    models.BooleanField(
                        default=False,
                        help_text="Reviewers see only where the fields differ. "
                        "They can reveal a field, which is logged.",
                        verbose_name="Masked mode",
                    ),
                ),
                (
                    "guidance",
                    models.TextField(
                        blank=True,
                        help_text="Shown to reviewers beside every pair.",
                        max_length=10000,
                        verbose_name="Guidance",
                    ),
                ),
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="linkage.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Queue",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("backlog", models.PositiveIntegerField(default=0)),
                ("last_position", models.PositiveBigIntegerField(default=0)),
                (
                    "files",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="queues",
                        to="review.filepair",
                    ),
                ),
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="linkage.run"
                    ),
                ),
            ],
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
                ("calibration", models.BooleanField(default=False)),
                ("position", models.PositiveBigIntegerField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Awaiting review"),
                            ("disputed", "Awaiting adjudication"),
                            ("settled", "Settled"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "pair",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="tasks", to="review.pair"
                    ),
                ),
                (
                    "queue",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tasks",
                        to="review.queue",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Vote",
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
                            ("review", "Review"),
                            ("adjudication", "Adjudication"),
                            ("overrule", "Overrule"),
                            ("import", "Import"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "label",
                    models.CharField(
                        blank=True,
                        choices=[("match", "Match"), ("non-match", "Non-match"), ("unsure", "Unsure")],
                        max_length=10,
                    ),
                ),
                ("rival", models.PositiveBigIntegerField(null=True)),
                ("tags", models.JSONField(default=list)),
                ("note", models.TextField(blank=True)),
                ("seconds", models.FloatField(null=True)),
                ("token", models.UUIDField(null=True, unique=True)),
                ("current", models.BooleanField(default=True)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "pair",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="votes", to="review.pair"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="filepair",
            constraint=models.UniqueConstraint(fields=("project", "digest"), name="one_file_pair"),
        ),
        migrations.AddIndex(
            model_name="pair",
            index=models.Index(fields=["files", "state"], name="pair_state"),
        ),
        migrations.AddIndex(
            model_name="pair",
            index=models.Index(fields=["files", "row_a"], name="pair_row_a"),
        ),
        migrations.AddIndex(
            model_name="pair",
            index=models.Index(
                condition=models.Q(("rival__isnull", False)), fields=["files", "rival"], name="pair_rival"
            ),
        ),
        migrations.AddConstraint(
            model_name="pair",
            constraint=models.UniqueConstraint(fields=("files", "row_b", "row_a"), name="one_pair"),
        ),
        migrations.AddIndex(
            model_name="lease",
            index=models.Index(fields=["user", "expires"], name="lease_held"),
        ),
        migrations.AddConstraint(
            model_name="lease",
            constraint=models.UniqueConstraint(fields=("pair", "user", "adjudicating"), name="one_lease"),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(fields=["queue", "state", "-calibration", "position"], name="task_order"),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.UniqueConstraint(fields=("queue", "pair"), name="one_task"),
        ),
        migrations.AddIndex(
            model_name="vote",
            index=models.Index(fields=["user", "-id"], name="vote_history"),
        ),
        migrations.AddConstraint(
            model_name="vote",
            constraint=models.UniqueConstraint(
                condition=models.Q(("current", True)),
                fields=("pair", "user", "kind"),
                name="one_current_vote",
            ),
        ),
    ]
