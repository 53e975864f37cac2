from functools import partial
from typing import Any

from django.db import migrations, models

KINDS = {
    "linkage.datasets.check": "check-file",
    "linkage.quality.make": "profile",
    "linkage.runs.count": "count",
    "linkage.runs.perform": "run",
    "linkage.spreading.help_with": "help-run",
    "linkage.outcome.announce_cutoffs": "announce-cutoffs",
    "linkage.exports.make": "export",
    "review.context.gather": "gather-context",
    "accuracy.tasks.refresh": "assess",
    "accuracy.tasks.change": "calibrate",
    "pareia.demo.prepare": "prepare-demo",
}


def rename(names: dict[str, str], apps: Any, _: Any) -> None:
    for old, new in names.items():
        apps.get_model("linkage", "Job").objects.filter(kind=old).update(kind=new)


class Migration(migrations.Migration):
    dependencies = [("linkage", "0005_keyholders")]

    operations = [
        migrations.RemoveConstraint("job", "one_waiting_and_one_running"),
        migrations.RemoveIndex("job", "linkage_job_functio_8953d7_idx"),
        migrations.RenameField("job", "function", "kind"),
        migrations.AddIndex("job", models.Index(fields=["kind", "subject_id"], name="job_by_subject")),
        migrations.AddConstraint(
            "job",
            models.UniqueConstraint(
                fields=("kind", "subject_id", "part", "state"),
                condition=models.Q(state__in=("queued", "running")),
                name="one_waiting_and_one_running",
            ),
        ),
        migrations.RunPython(
            partial(rename, KINDS), partial(rename, {new: old for old, new in KINDS.items()})
        ),
    ]
