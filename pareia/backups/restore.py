"""Rebuilds an installation in an empty data folder and database: all of it, or nothing."""

import os
import shutil
from pathlib import Path
from zipfile import ZipFile

from django.conf import settings
from django.db import connection

from linkage.pipeline.errors import InputError
from linkage.pipeline.shared.durable import sync
from pareia.backups import tables
from pareia.backups.archive import PROJECTS, Manifest, opened, table_member


def restore(path: Path) -> Manifest:
    with opened(path) as (archive, manifest):
        apps = tables.schema(manifest.migrations)
        _require_room(archive)
        staging, projects = settings.HOME / "incoming" / "restored", settings.HOME / PROJECTS
        shutil.rmtree(staging, ignore_errors=True)  # what a killed restore left
        (staging / PROJECTS).mkdir(parents=True)
        try:
            with tables.creating(manifest.migrations):
                for name, table in tables.tables_of(apps).items():
                    with archive.open(table_member(name)) as rows:
                        tables.load(table, rows)
                tables.continue_ids(manifest.last_ids)
                connection.check_constraints()
                archive.extractall(staging, [name for name in manifest.members if name.startswith(PROJECTS)])
                os.sync()
                (staging / PROJECTS).rename(projects)
                sync(settings.HOME)
        finally:
            shutil.rmtree(staging)
    return manifest


def _require_room(archive: ZipFile) -> None:
    if any(settings.HOME.glob(f"{PROJECTS}/*")):
        raise InputError(
            "%(folder)s holds an installation already. Set PAREIA_HOME to a new folder.",
            folder=str(settings.HOME),
        )
    if connection.introspection.table_names():
        raise InputError(
            "The database is not empty. Set PAREIA_HOME to a new folder, and DATABASE_URL, if you use it, "
            "to a new database."
        )
    needed = sum(member.file_size for member in archive.infolist())
    if shutil.disk_usage(settings.HOME).free < needed:
        raise InputError(
            "The disk of %(folder)s has no room for the backup's %(size)s MB.",
            folder=str(settings.HOME),
            size=f"{needed / 1e6:,.0f}",
        )
