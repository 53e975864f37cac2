"""Saves an installation while it is in use.

Files are written before the rows that name them, and removed after. So the files found just after a
snapshot of the database are all that it needs, unless a row was deleted in between: then we start again.
"""

import os
import resource
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from io import FileIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from django.apps.registry import Apps
from django.conf import settings
from django.utils import timezone

from linkage.jobs import SCRATCH
from linkage.models import Project, Run
from linkage.pipeline.errors import InputError
from linkage.pipeline.shared.durable import SEAL, replacing
from linkage.pipeline.version import VERSION
from pareia.backups import checks, tables
from pareia.backups.archive import Manifest, table_member, write_manifest

ATTEMPTS = 5
WITH_FILES = (
    "linkage.Project",
    "linkage.Dataset",
    "linkage.Run",
    "linkage.Export",
    "linkage.Grouping",
    "accuracy.Truth",
)


def save(out: Path, *, despite_damage: bool = False) -> Manifest:
    if os.path.lexists(out):
        raise InputError("%(file)s exists already. Choose another name.", file=str(out))
    if not out.parent.is_dir():
        raise InputError("There is no folder %(folder)s.", folder=str(out.parent))
    if out.resolve().is_relative_to(settings.HOME):
        raise InputError("Keep the backup outside the data folder, so that one does not go with the other.")
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with replacing(out) as draft:
        for _ in range(ATTEMPTS):
            with ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                if manifest := _write(archive):
                    break
        else:
            raise InputError("Files kept being deleted while the backup was made. Try again.")
        if manifest.damaged and not despite_damage:
            raise InputError(
                "No backup was made, since these files are damaged or missing: %(files)s. Restore them from "
                "an earlier backup, or save the rest with --despite-damage.",
                files=", ".join(manifest.damaged),
            )
        if not checks.reads_back(draft):
            raise InputError("%(file)s did not read back as it was written. Check its disk.", file=str(out))
    return manifest


def _write(archive: ZipFile) -> Manifest | None:
    with ExitStack() as held:
        with tables.snapshot():
            migrations, made = tables.applied(), timezone.now()
            if not migrations:
                raise InputError("The database is empty. Set DATABASE_URL as it is for the server.")
            apps = tables.schema(migrations)
            owners, needed = _owners_of_files(apps), checks.needed(apps)
            files, seals = _hold_files(apps, held)
            checked = apps.get_model("linkage.Dataset").objects.exclude(rows=None)
            outside = sorted(set(checked.exclude(stamp="").values_list("path", flat=True)))
            uploads = set(checked.filter(stamp="").values_list("path", flat=True))
            for name, table in tables.tables_of(apps).items():
                with archive.open(table_member(name), "w", force_zip64=True) as member:
                    tables.dump(table, member)
        if owners - _owners_of_files(apps):
            return None
        if uploads and uploads.isdisjoint(files):
            raise InputError(
                "%(folder)s holds none of this database's files. Set PAREIA_HOME as it is for the server.",
                folder=str(settings.HOME),
            )
        # Read last, so that no new row can take over a folder made since the snapshot.
        last_ids = tables.last_ids(tables.tables_of(apps))
        damaged = checks.copy_checked(files, seals, needed, archive)
    manifest = Manifest(
        VERSION,
        made.isoformat(timespec="seconds"),
        migrations,
        last_ids,
        archive.namelist(),
        outside,
        damaged,
    )
    write_manifest(archive, manifest)
    return manifest


def _owners_of_files(apps: Apps) -> set[tuple[str, int]]:
    return {(name, pk) for name in WITH_FILES for pk in checks.rows_of(apps, name, "pk")}


def _hold_files(apps: Apps, held: ExitStack) -> tuple[dict[str, FileIO], set[str]]:
    """The files, and their seals. An open file stays as it is, whatever is later renamed over it."""
    projects = [
        Project(pk=pk).folder for pk in apps.get_model("linkage.Project").objects.values_list("pk", flat=True)
    ]
    unfinished = apps.get_model("linkage.Run").objects.exclude(state=Run.State.DONE)
    skipped = {Run(**run).folder for run in unfinished.values("pk", "project_id")}
    skipped |= {project / SCRATCH for project in projects}
    files, seals = {}, set()
    for folder in (each for project in projects for each in _folders(project, skipped)):
        for path in _listed(folder):
            if not path.name.startswith("."):  # Such names are seals, or still being written.
                with suppress(FileNotFoundError, IsADirectoryError):
                    files[checks.member(path)] = held.enter_context(path.open("rb", buffering=0))
        # Listed again, for a file that was replaced before it was opened.
        seals |= {checks.member(path) for path in _listed(folder) if SEAL.fullmatch(path.name)}
    return files, seals


def _folders(folder: Path, skipped: set[Path]) -> Iterator[Path]:
    yield folder
    for path in _listed(folder):
        if path.is_dir() and path not in skipped and not path.name.startswith("."):
            yield from _folders(path, skipped)


def _listed(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except FileNotFoundError:
        return []
