import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

from review.migrations import _from_rows


class Migration(migrations.Migration):
    dependencies = [
        ("linkage", "0002_sources"),
        ("review", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RunPython(_from_rows.read),
        *(migrations.DeleteModel(name) for name in _from_rows.OLD_TABLES),
        migrations.CreateModel(
            name="SourcePair",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("subject_a", models.CharField(blank=True, max_length=30)),
                ("subject_b", models.CharField(blank=True, max_length=30)),
                ("context_a", models.JSONField(default=list)),
                ("context_b", models.JSONField(default=list)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="linkage.project"
                    ),
                ),
                (
                    "source_a",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="linkage.source"
                    ),
                ),
                (
                    "source_b",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="linkage.source",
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
                ("turned", models.BooleanField(default=False)),
                ("inherited", models.JSONField(default=dict)),
                ("followed", models.PositiveBigIntegerField(default=0)),
                ("backlog", models.PositiveIntegerField(default=0)),
                ("settled_unqueued", models.IntegerField(default=0)),
                ("last_position", models.PositiveBigIntegerField(default=0)),
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="linkage.run"
                    ),
                ),
                (
                    "sources",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="queues",
                        to="review.sourcepair",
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
                ("record_a", models.PositiveBigIntegerField()),
                ("record_b", models.PositiveBigIntegerField()),
                ("wanted", models.PositiveSmallIntegerField()),
                ("changed", models.PositiveBigIntegerField(default=0)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Awaiting review"),
                            ("disputed", "Awaiting adjudication"),
                            ("settled", "Settled"),
                            ("conflict", "In conflict"),
                        ],
                        default="open",
                        max_length=10,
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
                ("ruled", models.BooleanField(default=False)),
                ("since", models.PositiveBigIntegerField(default=0)),
                ("edition", models.PositiveIntegerField(default=0)),
                ("split", models.BooleanField(default=False)),
                ("pending", models.JSONField(default=list)),
                (
                    "sources",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pairs",
                        to="review.sourcepair",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Case",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("side", models.CharField(max_length=1)),
                ("record", models.PositiveBigIntegerField()),
                (
                    "sources",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="cases",
                        to="review.sourcepair",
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
                ("row_b", models.PositiveBigIntegerField()),
                ("dubious", models.JSONField(default=list)),
                ("sampled", models.JSONField(default=list)),
                ("position", models.PositiveBigIntegerField(default=0)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Awaiting review"),
                            ("disputed", "Awaiting adjudication"),
                            ("settled", "Settled"),
                            ("conflict", "In conflict"),
                        ],
                        default="settled",
                        max_length=10,
                    ),
                ),
                ("priority", models.PositiveSmallIntegerField(default=2)),
                ("asked", models.JSONField(default=list)),
                ("owed", models.PositiveSmallIntegerField(default=0)),
                ("answered", models.TextField(blank=True)),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="tasks", to="review.case"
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
                    "answer",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("match", "Match"),
                            ("non-match", "Non-match"),
                            ("none", "None of these"),
                            ("unsure", "Unsure"),
                        ],
                        max_length=10,
                    ),
                ),
                ("knew", models.PositiveBigIntegerField(default=0)),
                ("tags", models.JSONField(default=list)),
                ("note", models.TextField(blank=True)),
                ("seconds", models.FloatField(null=True)),
                ("token", models.UUIDField(null=True, unique=True)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="votes", to="review.case"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="linkage.run",
                    ),
                ),
                (
                    "sources",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="votes",
                        to="review.sourcepair",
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
                (
                    "withdrawal",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="review.vote",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Mark",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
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
                ("edition", models.PositiveIntegerField()),
                (
                    "pair",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="marks", to="review.pair"
                    ),
                ),
                (
                    "vote",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="marks", to="review.vote"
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
                    "case",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="leases",
                        to="review.case",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["user", "expires"], name="lease_held")],
                "constraints": [
                    models.UniqueConstraint(fields=("case", "user", "adjudicating"), name="one_lease")
                ],
            },
        ),
        migrations.AddIndex(
            model_name="pair",
            index=models.Index(fields=["sources", "record_a"], name="pair_record_a"),
        ),
        migrations.AddIndex(
            model_name="pair",
            index=models.Index(fields=["sources", "changed"], name="pair_changed"),
        ),
        migrations.AddConstraint(
            model_name="pair",
            constraint=models.UniqueConstraint(fields=("sources", "record_b", "record_a"), name="one_pair"),
        ),
        migrations.AddConstraint(
            model_name="case",
            constraint=models.UniqueConstraint(fields=("sources", "side", "record"), name="one_case"),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(fields=["queue", "state", "priority", "position"], name="task_order"),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.UniqueConstraint(fields=("queue", "row_b"), name="one_task"),
        ),
        migrations.AddIndex(
            model_name="vote",
            index=models.Index(fields=["user", "-id"], name="vote_history"),
        ),
        migrations.AddIndex(
            model_name="vote",
            index=models.Index(fields=["sources", "-id"], name="vote_newest"),
        ),
        migrations.RunPython(_from_rows.write),
    ]
