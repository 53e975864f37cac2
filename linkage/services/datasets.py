"""Adding files to a project, checking them, and removing them."""

import errno
import hashlib
import secrets
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import RestrictedError
from django.utils.translation import gettext_noop

from linkage import access, audit, jobs
from linkage.jobs import queues
from linkage.models import Dataset, Job, Project
from linkage.pipeline.errors import DamageError, InputError, Message
from linkage.pipeline.guess.columns import SAMPLE_ROWS
from linkage.pipeline.read import Table, open_table
from linkage.pipeline.shared.durable import make_folder, replacing, sha256_of, sync
from linkage.pipeline.shared.files import read_batches, write_batches
from linkage.services import import_folder, sources

CHECK = "check-file"
FIRST_ROWS = "first-rows.arrow"
LARGE_FILE = 200 << 20  # work on a larger file would hold up the short queue
SPARE_DISK = 200 << 20
ABANDONED_SECONDS = 3600
_NO_ROOM = Message("The server's disk has no room for %(file)s. Ask its administrator to free some.").template


def receive(
    user: User,
    project: Project,
    name: str,
    read: Callable[[int], bytes],
    size: int,
    *,
    replaces: Dataset | None = None,
) -> Dataset:
    """Store an upload of `size` bytes, a megabyte at a time. Unless all of it comes, nothing is kept."""
    access.require(user, project, access.MANAGERS)
    incoming = Path(settings.FILE_UPLOAD_TEMP_DIR)
    _remove_abandoned(incoming)
    if shutil.disk_usage(incoming).free < size + SPARE_DISK:
        raise InputError(_NO_ROOM, file=name)
    token = secrets.token_hex(12)
    part, stored = incoming / f"{token}.part", project.folder / "files" / token
    try:
        digest = _copy(read, part, name)
        if not digest or part.stat().st_size != size:
            raise InputError("The upload of %(file)s was interrupted. Try again.", file=name)
        with transaction.atomic():
            path = str(stored.relative_to(settings.HOME))
            dataset = Dataset(project=project, name=name, path=path, sha256=digest)
            _add(user, dataset, size, replaces)
            make_folder(stored.parent)
            part.replace(stored)
            sync(stored.parent)
        return dataset
    finally:
        part.unlink(missing_ok=True)


def _copy(read: Callable[[int], bytes], path: Path, name: str) -> str | None:
    """Returns the SHA-256 of what came, once that is on the disk."""
    digest = hashlib.sha256()
    try:
        with path.open("wb") as file:
            while block := read(1 << 20):
                file.write(block)
                digest.update(block)
        sync(path)
        return digest.hexdigest()
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise InputError(_NO_ROOM, file=name) from None
        return None


def _remove_abandoned(incoming: Path) -> None:
    """What a killed web server left."""
    for part in incoming.glob("*.part"):
        with suppress(FileNotFoundError):
            if time.time() - part.stat().st_mtime > ABANDONED_SECONDS:
                part.unlink()


def pick(user: User, project: Project, name: str, *, replaces: Dataset | None = None) -> Dataset:
    """Use a file of the import folder where it lies."""
    access.require(user, project, access.MANAGERS)
    if settings.IMPORT_FOLDER is None or name not in import_folder.listing():
        raise InputError("That file is not in the server's folder.")
    path = settings.IMPORT_FOLDER / name
    dataset = Dataset(project=project, name=path.name, path=str(path), stamp=import_folder.stamp(path) or "?")
    with transaction.atomic():
        _add(user, dataset, path.stat().st_size, replaces)
    return dataset


def _add(user: User, dataset: Dataset, size: int, replaces: Dataset | None) -> None:
    if replaces:
        sources.join(dataset, replaces)
    dataset.save()
    dataset.job = jobs.enqueue(CHECK, dataset.pk, dataset.project, queue=queue_for(size), user=user)
    dataset.save(update_fields=["job"])
    audit.record(user, dataset.project, gettext_noop("Added the file %(file)s"), file=dataset.name)


def queue_for(size: int) -> str:
    return queues.LONG if size > LARGE_FILE else queues.SHORT


def check(job: Job) -> None:
    """Read the whole file, so that a bad row is named now and not in the middle of a run."""
    dataset = Dataset.objects.get(pk=job.subject_id)
    try:
        table, rows = dataset.for_engine(), 0
        for batch in table.batches():
            rows += len(batch)
            jobs.report(job, gettext_noop("checking every row"), 0.9 * table.fraction_read)
        if not rows:
            raise InputError("%(file)s has a header but no records.", file=dataset.name)
        if isinstance(table, Table):
            _keep_first_rows(dataset, table)
        dataset.sha256 = sha256_of(dataset.verified())
        _mend_copies(dataset)
        dataset.rows, dataset.encoded = rows, not isinstance(table, Table)
        dataset.columns = table.columns if isinstance(table, Table) else []
        sources.number_records(job, dataset)
    except (InputError, jobs.Cancelled):
        _remove_files(dataset)
        raise
    found = {name: getattr(dataset, name) for name in ("rows", "sha256", "columns", "encoded")}
    Dataset.objects.filter(pk=dataset.pk).update(**found)


def _mend_copies(dataset: Dataset) -> None:
    """Adding a file again repairs an earlier upload of it, which runs may depend on."""
    uploads = dataset.project.datasets.filter(sha256=dataset.sha256, stamp="").exclude(rows=None)
    for copy in uploads.exclude(pk=dataset.pk):
        try:
            copy.verified()
        except DamageError:
            make_folder(copy.file.parent)
            with replacing(copy.file) as draft:
                shutil.copyfile(dataset.file, draft)


def first_rows(dataset: Dataset) -> Table:
    """The rows that guesses rest on. Pages read this copy, since a workbook is slow to open."""
    try:
        head = read_batches(dataset.folder / FIRST_ROWS)
    except DamageError:
        head = _keep_first_rows(dataset, dataset.open())
    return open_table(head, dataset.name)


def _keep_first_rows(dataset: Dataset, table: Table) -> pa.Table:
    head: pa.Table = table.head(SAMPLE_ROWS)
    dataset.folder.mkdir(parents=True, exist_ok=True)
    write_batches(dataset.folder / FIRST_ROWS, head.schema, head.to_batches())
    return head


def remove(user: User, dataset: Dataset) -> None:
    access.require(user, dataset.project, access.MANAGERS)
    try:
        with transaction.atomic():
            Dataset.objects.filter(pk=dataset.pk).delete()
            if dataset.job:
                jobs.cancel(dataset.job)
            audit.record(user, dataset.project, gettext_noop("Removed the file %(file)s"), file=dataset.name)
    except RestrictedError:
        raise InputError("%(file)s is used by a run, so it cannot be removed.", file=dataset.name) from None
    _remove_files(dataset)


def _remove_files(dataset: Dataset) -> None:
    """A file in the import folder is not ours to delete."""
    if (settings.HOME / dataset.path).is_relative_to(dataset.project.folder):
        (settings.HOME / dataset.path).unlink(missing_ok=True)
    shutil.rmtree(dataset.folder, ignore_errors=True)
