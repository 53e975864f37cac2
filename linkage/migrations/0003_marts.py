import secrets
from typing import Any

import django.db.models.deletion
from django.db import migrations, models

CASCADE = django.db.models.deletion.CASCADE


def close_marts(apps: Any, schema_editor: Any) -> None:
    """Their columns were let through by a guess, and all of them hold row numbers."""
    for export in apps.get_model("linkage", "Export").objects.all():
        export.audience = "managers" if export.identifying else "unchecked"
        export.columns = [
            ["typed", [side, name]] for side, names in sorted(export.columns.items()) for name in names
        ]
        export.save()
    if schema_editor.connection.vendor == "postgresql":  # It alters no table while checks are pending.
        schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")
        schema_editor.execute("SET CONSTRAINTS ALL DEFERRED")


class Migration(migrations.Migration):
    dependencies = [("linkage", "0002_sources")]

    operations = [
        migrations.CreateModel(
            "PseudonymKey",
            [
                (
                    "project",
                    models.OneToOneField(
                        "linkage.project", CASCADE, primary_key=True, related_name="+", serialize=False
                    ),
                ),
                ("secret", models.CharField(default=secrets.token_hex, max_length=64)),
            ],
        ),
        migrations.CreateModel(
            "Release",
            [
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("dataset", models.ForeignKey("linkage.dataset", CASCADE, related_name="+")),
                ("column", models.TextField()),
                ("form", models.CharField(max_length=8)),
                ("end_dataset", models.ForeignKey("linkage.dataset", CASCADE, null=True, related_name="+")),
                ("end_column", models.TextField(blank=True)),
            ],
            options={"ordering": ["id"]},
        ),
        migrations.AddField(
            "export",
            "audience",
            models.CharField(
                choices=[
                    ("released", "Released"),
                    ("managers", "Managers"),
                    ("unchecked", "Unchecked"),
                    ("opened", "Opened"),
                ],
                default="released",
                max_length=10,
            ),
        ),
        migrations.RunPython(close_marts),
        migrations.RemoveField("export", "identifying"),
    ]
