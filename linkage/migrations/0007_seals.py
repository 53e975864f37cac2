from typing import Any

from django.conf import settings
from django.db import migrations

from linkage.pipeline.shared.durable import seal, seals_of


def seal_stored_files(apps: Any, _: Any) -> None:
    """0.1.0 kept no checksums. From now on, damage to what it stored is found too."""
    for project in apps.get_model("linkage", "Project").objects.all():
        folder = settings.HOME / "projects" / str(project.pk)
        for path in (*folder.glob("runs/**/*"), *folder.glob("truth/*/*")):
            hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
            if path.is_file() and not hidden and not seals_of(path):
                seal(path)


class Migration(migrations.Migration):
    dependencies = [("linkage", "0006_job_kinds")]

    operations = [migrations.RunPython(seal_stored_files, migrations.RunPython.noop)]
