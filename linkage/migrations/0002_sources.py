from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def make_sources(apps: Any, schema_editor: Any) -> None:
    """Each file is a source's first version. Copies of one file are one source, as their decisions were."""
    Dataset, Source = (apps.get_model("linkage", name) for name in ("Dataset", "Source"))
    made = {}
    for dataset in Dataset.objects.order_by("pk"):
        content = dataset.project_id, dataset.sha256 or dataset.pk
        if content not in made:
            made[content] = Source.objects.create(project_id=dataset.project_id, numbered=dataset.rows or 0)
        Dataset.objects.filter(pk=dataset.pk).update(source=made[content])
    if schema_editor.connection.vendor == "postgresql":  # It alters no table while checks are pending.
        schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")
        schema_editor.execute("SET CONSTRAINTS ALL DEFERRED")


def source(**options: Any) -> Any:
    return models.ForeignKey(
        "linkage.source", django.db.models.deletion.CASCADE, related_name="versions", **options
    )


class Migration(migrations.Migration):
    dependencies = [("linkage", "0001_initial")]

    operations = [
        migrations.CreateModel(
            "Source",
            [
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("numbered", models.BigIntegerField(default=0)),
                ("last_version", models.PositiveIntegerField(default=1)),
                (
                    "project",
                    models.ForeignKey("linkage.project", django.db.models.deletion.CASCADE, related_name="+"),
                ),
            ],
        ),
        migrations.AddField("dataset", "version", models.PositiveIntegerField(default=1)),
        migrations.AddField("dataset", "source", source(null=True)),
        migrations.RunPython(make_sources),
        migrations.AlterField("dataset", "source", source()),
    ]
