"""Spreads a run's shards over every worker that shares its Redis, database and data folder.

The run's own job invites one helper for each other worker. All take shards by locking a file, which a
killed process lets go. The run's job waits for nobody: what is left at the end, it compares itself.
"""

import fcntl
import socket
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from django.utils.translation import gettext_noop

from compute import Device, DeviceShare, choose_devices, share_work
from linkage import jobs
from linkage.jobs import queues
from linkage.models import Job, Run
from linkage.models.jobs import ACTIVE
from linkage.models.runs import Backend
from linkage.pipeline.encode import spool
from linkage.pipeline.errors import DamageError
from linkage.pipeline.search.shards import found_path, published

HELP = "help-run"
SHARDS_A_DEVICE = 8  # between two reports


def helpers_for(run: Run, job: Job) -> list[str]:
    """The queue of each other worker that could take part."""
    rows = max(dataset.rows or 0 for dataset in run.datasets.values())
    if rows <= spool.SHARD_ROWS or run.split:
        return []
    usable = {Backend.AUTO: [queues.LONG, queues.GPU], Backend.CPU: [queues.LONG]}.get(Backend(run.backend))
    return [
        queue
        for queue in usable or [queues.GPU]
        for _ in range(queues.count_workers(queue) - (queue == job.queue))
    ]


class _Worker:
    """This process's devices, and what they have done."""

    def __init__(self, run: Run, folder: Path, name: str) -> None:
        self.folder, self.comparer, self.devices = folder, published(folder), choose_devices(run.backend)
        self.shares = [DeviceShare(f"{socket.gethostname()} {name} · {d.name}") for d in self.devices]

    def compare(self, shards: list[int], *, claimed_too: bool = False) -> Iterator[None]:
        """Pauses every few shards."""
        step = SHARDS_A_DEVICE * len(self.devices)
        for first in range(0, len(shards), step):
            work = self._compare if claimed_too else self._compare_unclaimed
            done = share_work(self.devices, shards[first : first + step], work)
            self.shares = [
                replace(new, name=old.name, units=old.units + new.units, seconds=old.seconds + new.seconds)
                for old, new in zip(self.shares, done, strict=True)
            ]
            yield

    def _compare(self, device: Device, shard: int) -> int:
        return 0 if found_path(self.folder, shard).exists() else self.comparer.compare(device, shard)

    def _compare_unclaimed(self, device: Device, shard: int) -> int:
        with (self.folder / f"claim-{shard}").open("w") as claim:
            try:
                fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return 0
            return self._compare(device, shard)

    def stored_shares(self) -> list[dict[str, Any]]:
        return [asdict(share) for share in self.shares]


def compare(run: Run, job: Job, helpers: list[str], folder: Path, shards: list[int]) -> Iterator[int]:
    """With its first three arguments given, an `Executor` for the engine."""
    task: dict[str, Any] = {"folder": str(folder.relative_to(run.folder)), "shards": shards}
    invited = [
        jobs.enqueue(HELP, run.pk, run.project, queue=queue, part=part, **task).pk
        for part, queue in enumerate(helpers, 2)
    ]
    worker, waiting = _Worker(run, folder, "#1"), set(shards)
    try:
        for claimed_too in (False, True):
            for _ in worker.compare(sorted(waiting), claimed_too=claimed_too):
                others = Job.objects.filter(pk__in=invited).order_by("part")
                theirs = [share for other in others for share in other.details.get("devices", [])]
                job.details["devices"] = worker.stored_shares() + theirs
                done = {shard for shard in waiting if found_path(folder, shard).exists()}
                waiting -= done
                yield from sorted(done)
    finally:
        for helper in Job.objects.filter(pk__in=invited, state__in=ACTIVE):
            jobs.cancel(helper)


def help_with(job: Job) -> None:
    run, shards = Run.objects.get(pk=job.subject_id), job.details["shards"]
    # The run has ended and removed its work folder, or else its own job will mend the damage.
    with suppress(FileNotFoundError, DamageError):
        worker = _Worker(run, run.folder / job.details["folder"], f"#{job.part}")
        for _ in worker.compare(shards):
            job.reported = 0  # so that this report is never skipped
            jobs.report(job, gettext_noop("comparing records"), 0, devices=worker.stored_shares())
