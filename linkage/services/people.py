"""The people of a deduplication. A job works them out once for each change, and pages map its files.

people/words.arrow, born.npy, seen.npy, died.npy     of the records, made once
people/NAME/*.npy                                    the `Groups` of one `Grouping`
"""

import fcntl
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
from django.db import transaction
from django.utils.translation import gettext_noop

from linkage import jobs
from linkage.jobs import queues
from linkage.models import Grouping, Job, Run
from linkage.people import words
from linkage.people.doubts import doubts_of
from linkage.people.groups import Groups, counts_of, laid_out, numbered
from linkage.people.lives import Lives, lives_of
from linkage.pipeline.errors import DamageError
from linkage.pipeline.resolve.clusters import clusters_of
from linkage.pipeline.shared.durable import make_folder, verified
from linkage.pipeline.shared.files import read_array, read_batches, write_arrays
from linkage.pipeline.shared.results import Arrays
from linkage.pipeline.shared.stored import StoredRun
from linkage.services import outcome

REGROUP = "regroup"
STAGE = gettext_noop("grouping the records")
MANY_RECORDS = 2_000_000  # more would hold up the short queue

Held = TypeVar("Held", bound=Arrays)


@dataclass(frozen=True)
class Population:
    grouping: Grouping
    groups: Groups
    lives: Lives
    words: pa.Table


def population(run: Run) -> Population | None:
    """As last worked out. None until then, and while its files are damaged: a job makes them again."""
    for _ in range(2):  # A job may replace the grouping between the query and the reading.
        if grouping := Grouping.objects.filter(run=run).first():
            grouping.run = run
            with suppress(DamageError):
                folder = grouping.folder
                groups, lives = _read(Groups, folder), _read(Lives, folder.parent)
                return Population(grouping, groups, lives, read_batches(folder.parent / words.FILE))
    return None


def is_stale(run: Run, known: Population | None) -> bool:
    return known is None or known.grouping.stamp != outcome.stamp(run)


def ask_regroup(run: Run) -> Job:
    queue = queues.LONG if outcome.stored(run).count_b > MANY_RECORDS else queues.SHORT
    return jobs.enqueue(REGROUP, run.pk, run.project, queue=queue)


def keep_up(run: Run) -> None:
    """For a page that shows the groups in passing, and does not wait for them."""
    if not run.dataset_b_id and is_stale(run, population(run)):
        ask_regroup(run)


def perform(job: Job) -> None:
    jobs.report(job, STAGE, 0)
    regroup(Run.objects.get(pk=job.subject_id))


def regroup(run: Run) -> Population:
    """Bring the groups into line with the verdicts and cutoffs, unless they are. For jobs only."""
    folder = run.folder / "people"
    with _alone_in(folder):
        run.refresh_from_db(fields=["lower", "upper", "probability_file"])
        if (known := population(run)) and not is_stale(run, known):
            return known
        stored, grouping = outcome.stored(run), Grouping(run=run, name=secrets.token_hex(8))
        lives, grouping.stamp = _described(stored, folder), outcome.stamp(run)
        groups = _groups(run, lives)
        grouping.counts = counts_of(groups, {run.dataset_a.name: range(stored.count_b)})
        make_folder(grouping.folder)
        write_arrays(grouping.folder, groups.arrays())
        with transaction.atomic():
            Grouping.objects.filter(run=run).delete()
            grouping.save()
        for old in folder.iterdir():
            if old.is_dir() and old != grouping.folder:
                shutil.rmtree(old, ignore_errors=True)
        return Population(grouping, _read(Groups, grouping.folder), lives, read_batches(folder / words.FILE))


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    make_folder(folder)
    with (folder / ".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _groups(run: Run, lives: Lives) -> Groups:
    stored, reviewed, chance = outcome.stored(run), outcome.reviewed(run), outcome.probability(run)
    decisions = outcome.current(run, reviewed)
    group = numbered(clusters_of(stored, decisions, reviewed.labels))
    chance = stored.candidates.probability if chance is None else chance
    return laid_out(group, decisions, *doubts_of(group, stored.candidates, chance, reviewed.labels, lives))


def _described(stored: StoredRun, folder: Path) -> Lives:
    """Write what depends on the records alone, where it is absent or damaged."""
    try:
        verified(folder / words.FILE)
    except DamageError:
        words.write_words(folder, stored.all_records("b"))
    with suppress(DamageError):
        return _read(Lives, folder)
    write_arrays(folder, lives_of(stored).arrays())
    return _read(Lives, folder)


def _read(kind: type[Held], folder: Path) -> Held:
    return kind(**{field.name: read_array(folder, field.name) for field in fields(kind)})
