"""Puts pairs in a run's queue: dubious pairs a batch at a time, and calibration samples whole.

Each batch is the head of the engine's queue order as it stands, so it follows the cutoffs, the retrained
model, and the candidates that rejections have brought forward.
"""

from collections.abc import Sequence

import numpy as np
from django.db.models import QuerySet
from numpy.typing import ArrayLike

from linkage import outcome
from linkage.models import Run
from linkage.pipeline.decide import queue_order
from linkage.pipeline.results import Array
from review.models import Label, Pair, Queue, State, Task
from review.pairs import CHUNK, Rows, ensure_pairs, locked, pair_keys, queue_of
from review.policies import policy_of

BATCH = 200


def add_calibration(run: Run, row_a: ArrayLike, row_b: ArrayLike) -> None:
    """Queue pairs ahead of the dubious ones, shuffled, to be shown without any hint of their score."""
    queue, rows = queue_of(run), np.unique(np.column_stack([row_a, row_b]).astype(np.int64), axis=0)
    np.random.default_rng([run.pk, queue.last_position]).shuffle(rows)
    for start in range(0, len(rows), CHUNK):
        with locked(queue.files):
            _append(queue, [(a, b) for a, b in rows[start : start + CHUNK].tolist()], calibration=True)
    refill(queue, size=0)


def refill(queue: Queue, size: int = BATCH) -> None:
    """Add the next `size` dubious pairs, and count those left behind."""
    decisions = outcome.current(queue.run)
    waiting = decisions.take(queue_order(decisions))
    keys = pair_keys(waiting.row_a, waiting.row_b)
    pairs = queue.files.pairs
    queued = pairs.filter(tasks__queue=queue, tasks__state__in=[State.OPEN, State.DISPUTED])
    given_up = pairs.filter(state=State.SETTLED, outcome=Label.UNSURE)
    waiting = waiting.take(np.flatnonzero(~np.isin(keys, _keys_of(queued.union(given_up, all=True)))))
    # Disputes left by an earlier run of these files go to the adjudicator at once.
    wanted = np.isin(pair_keys(waiting.row_a, waiting.row_b), _keys_of(pairs.filter(state=State.DISPUTED)))
    wanted[np.flatnonzero(~wanted)[:size]] = True
    rows = list(zip(waiting.row_a[wanted].tolist(), waiting.row_b[wanted].tolist(), strict=True))
    with locked(queue.files):
        _append(queue, rows, calibration=False)
        queue.backlog = len(waiting) - len(rows)
        queue.save(update_fields=["backlog"])


def restart(run: Run) -> None:
    """Follow new cutoffs. Calibration pairs stay, and so do pairs that somebody has already voted on."""
    queue = queue_of(run)
    with locked(queue.files):
        queue.tasks.filter(calibration=False, state=State.OPEN, pair__reviews=0).delete()
    refill(queue)


def _append(queue: Queue, rows: Sequence[Rows], *, calibration: bool) -> None:
    queue.refresh_from_db(fields=["last_position"])
    pairs = ensure_pairs(queue.files, policy_of(queue.run.project), rows)
    tasks = [
        Task(queue=queue, pair=pair, calibration=calibration, position=position, state=pair.state)
        for position, pair in enumerate(pairs, queue.last_position + 1)
    ]
    if calibration:
        Task.objects.bulk_create(
            tasks,
            update_conflicts=True,
            unique_fields=["queue", "pair"],
            update_fields=["calibration", "position"],
        )
    else:  # Two reviewers may have found the queue empty at once.
        Task.objects.bulk_create(tasks, ignore_conflicts=True)
    queue.last_position += len(tasks)
    queue.save(update_fields=["last_position"])


def _keys_of(pairs: QuerySet[Pair]) -> Array:
    return pair_keys(*np.array(pairs.values_list("row_a", "row_b"), np.int64).reshape(-1, 2).T)
