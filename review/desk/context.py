"""Columns that are not compared but that reviewers see. A job copies them from the files to the run."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
from django.utils.translation import gettext_noop

from linkage import jobs
from linkage.jobs import queues
from linkage.models import Job, Run
from linkage.pipeline.errors import DamageError
from linkage.pipeline.shared.durable import stamp
from linkage.pipeline.shared.files import read_batches, write_batches
from linkage.pipeline.spec import SIDES, Side
from linkage.services import outcome, stacks
from review.desk.differences import MASK_SAME
from review.models import Queue
from review.verdicts.places import queue_of

GATHER = "gather-context"
MOST_COLUMNS = 8  # of each file


def chosen(queue: Queue, side: Side) -> list[str]:
    """Less any that this version of the file lacks."""
    columns = queue.sources.context_a if (side == "a") != queue.turned else queue.sources.context_b
    return [column for column in columns if column in stacks.columns_of(queue.run, side)]


def request(queue: Queue) -> None:
    if any(chosen(queue, side) for side in SIDES):
        jobs.enqueue(GATHER, queue.run_id, queue.run.project, queue=queues.LONG)


def gather(job: Job) -> None:
    queue = queue_of(Run.objects.get(pk=job.subject_id))
    for side in SIDES:
        if columns := chosen(queue, side):
            schema = pa.schema([(column, pa.string()) for column in columns])
            write_batches(_path(queue, side), schema, _held_rows(job, queue, side))


def _held_rows(job: Job, queue: Queue, side: Side) -> Iterator[pa.RecordBatch]:
    """The chosen columns of the records that the run holds, in the same order."""
    held = outcome.stored(queue.run).all_records(side)["row"].to_numpy()
    table, start = stacks.table_of(queue.run, side), 0
    for batch in table.batches(chosen(queue, side)):
        first, end = np.searchsorted(held, [start, start + len(batch)])
        yield batch.take(held[first:end] - start)
        start += len(batch)
        jobs.report(
            job, gettext_noop("Copying context columns"), (SIDES.index(side) + table.fraction_read) / 2
        )


def _path(queue: Queue, side: Side) -> Path:
    return queue.run.folder / f"context-{side}.arrow"


@lru_cache(maxsize=8)
def _open(path: Path, _stamp: object, run: Run, side: Side) -> tuple[pa.Table, np.ndarray]:
    return read_batches(path), outcome.stored(run).all_records(side)["row"].to_numpy()


def values(queue: Queue, side: Side, rows: Sequence[int], masked: bool) -> list[list[tuple[str, str]]]:
    """For each row, (column, value). A column that is still being copied is left out, as are outsiders."""
    columns, path = chosen(queue, side), _path(queue, side)
    if not columns or not path.exists():
        return [[] for _ in rows]
    try:
        table, held = _open(path, stamp(path.stat()), queue.run, side)
    except DamageError as error:
        if error.path != path:
            raise
        path.unlink(missing_ok=True)
        request(queue)
        return [[] for _ in rows]
    return [
        [
            (column, MASK_SAME * 3 if masked else table[column][place].as_py())
            for column in columns
            if column in table.column_names and held[place : place + 1].tolist() == [row]
        ]
        for row, place in zip(rows, np.searchsorted(held, rows).tolist(), strict=True)
    ]
