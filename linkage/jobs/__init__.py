"""Durable jobs: a function called with its `Job` row, in a worker.

Every change of state is a conditional UPDATE on (state, attempt). So a job delivered twice runs once, and
a process that was cancelled or given up for dead finds out at its next report and can change nothing.
"""

import fcntl
import hashlib
import logging
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.module_loading import import_string

from linkage.jobs import disk, queues
from linkage.jobs.heartbeat import Cancelled, beating
from linkage.models import Job, Project
from linkage.models.jobs import State
from linkage.pipeline.errors import InputError, Message
from linkage.signals import job_changed

logger = logging.getLogger(__name__)

SILENCE = timedelta(seconds=20)  # after which a job's process is taken for dead
REPORT_SECONDS = 0.25
MOST_ATTEMPTS = 3
SCRATCH = "scratch"

CRASHED = Message("Something went wrong in Pareia. The worker's log says where.")
DISK_FULL = Message("The server's disk is full. Free some space and try again.")
KILLED = Message("The worker was stopped each time it tried this. It may have run out of memory.")


def enqueue(
    kind: str,
    subject_id: int,
    project: Project,
    *,
    queue: str = queues.SHORT,
    user: User | None = None,
    part: int = 0,
    **details: Any,
) -> Job:
    """Have `settings.JOBS[kind]` called with the job, perhaps again after a kill. It returns `job.result`.

    Asking twice before it starts gives one job, and jobs of one kind and subject never run at once.
    """
    job, created = Job.objects.get_or_create(
        kind=kind,
        subject_id=subject_id,
        part=part,
        state=State.QUEUED,
        defaults={"project": project, "queue": queue, "user": user, "details": details},
    )
    if created:
        transaction.on_commit(lambda: queues.send(queue, job.pk))
    return job


def latest(kind: str, subject_id: int) -> Job | None:
    return Job.objects.filter(kind=kind, subject_id=subject_id).order_by("id").last()


def _as_seen(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(pk=job.pk, state=job.state, attempt=job.attempt)


def _move(job: Job, state: State, **changes: Any) -> bool:
    try:
        with transaction.atomic():
            if not _as_seen(job).update(state=state, **changes):
                return False
            job.refresh_from_db()
            job_changed.send(Job, job=job)
    except IntegrityError:  # another job of this subject is in that state
        return False
    return True


def _end(job: Job, state: State, error: Message | None = None, **changes: Any) -> bool:
    return _move(job, state, error=asdict(error) if error else None, ended=timezone.now(), **changes)


def report(job: Job, stage: str, fraction: float, **details: Any) -> None:
    """Show progress, as often as is convenient. `stage` is English, translated when shown."""
    now = time.monotonic()
    job.details |= details
    if stage == job.stage and now - job.reported < REPORT_SECONDS:
        return
    job.stage, job.fraction, job.reported = stage, fraction, now
    if not _as_seen(job).update(stage=stage, fraction=fraction, details=job.details):
        raise Cancelled


def cancel(job: Job) -> None:
    while job.active and not _end(job, State.CANCELLED):
        job.refresh_from_db()


def claim(job_id: int) -> Job | None:
    job = Job.objects.filter(pk=job_id, state=State.QUEUED).first()
    if job and _move(job, State.RUNNING, attempt=job.attempt + 1, started=timezone.now(), heartbeat=Now()):
        return job
    return None


def perform(job: Job, meanwhile: AbstractContextManager[None] | None = None) -> None:
    """Call the function of a claimed job, and record how it ended."""
    try:
        with meanwhile or nullcontext():
            result = import_string(settings.JOBS[job.kind])(job)
    except Cancelled:
        return
    except InputError as error:
        _end(job, State.REFUSED, error.message)
    except Exception as error:
        if full := disk.was_full(error):
            disk.release()
        logger.exception("Job %s, %s, failed.", job.pk, job)
        _end(job, State.FAILED, DISK_FULL if full else CRASHED)
    else:
        _end(job, State.DONE, result=result, fraction=1, details=job.details)


@contextmanager
def _sole_process(job: Job) -> Iterator[None]:
    """Wait for any process still at this work: one whose job was cancelled, or taken for dead, stops only at
    its next report. Each kind and subject has one byte of a lock file, which a killed process lets go."""
    name = f"{job.kind} {job.subject_id} {job.part}".encode()
    byte = int.from_bytes(hashlib.sha256(name).digest()[:7])
    with (settings.HOME / "jobs.lock").open("a") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX, 1, byte)
        yield


@contextmanager
def _in_worker(job: Job) -> Iterator[None]:
    """Temporary files may hold records, so what a killed job leaves must go with its project."""
    scratch, usual = job.project.folder / SCRATCH / f"{job.pk}-{job.attempt}", tempfile.tempdir
    scratch.mkdir(parents=True, exist_ok=True)
    tempfile.tempdir = str(scratch)
    try:
        with beating(_as_seen(job)), _sole_process(job):
            yield
    finally:
        tempfile.tempdir = usual
        shutil.rmtree(scratch, ignore_errors=True)


def work(job_id: int) -> None:
    """What a worker does with an id: claim the job and perform it, with a heartbeat."""
    if job := claim(job_id):
        perform(job, _in_worker(job))
        following = Job.objects.filter(kind=job.kind, subject_id=job.subject_id, part=job.part)
        for waiting in following.filter(state=State.QUEUED):
            queues.send(waiting.queue, waiting.pk)


def recover() -> None:
    """Requeue or fail the jobs whose process died, and send again those that Redis lost."""
    # Heartbeats use the database's clock, since the workers' may differ.
    for job in Job.objects.filter(state=State.RUNNING, heartbeat__lt=Now() - SILENCE):
        if job.attempt >= MOST_ATTEMPTS or not _move(job, State.QUEUED):
            _end(job, State.FAILED, KILLED)
    for queue in queues.QUEUES:
        waiting = Job.objects.filter(state=State.QUEUED, queue=queue).order_by("id")
        queues.send_missing(queue, list(waiting.values_list("id", flat=True)))
