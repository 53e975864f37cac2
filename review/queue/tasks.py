"""Keeps a queue's tasks in line with the verdicts, whichever run their votes were cast in."""

from collections.abc import Collection, Mapping

import numpy as np

from review.models import Policy, Queue, Task
from review.queue.policies import reviews_wanted
from review.verdicts import State, labels, sql
from review.verdicts.places import CHUNK, cases_of, locked, places_of
from review.verdicts.questions import Priority, question

UNFINISHED = (State.OPEN, State.DISPUTED)
_KEPT = ("dubious", "sampled", "position", "state", "priority", "asked", "owed", "answered")
_NEWER = f"""
    SELECT record_a, record_b, changed FROM review_pair
    WHERE sources_id = %(sources)s AND changed > %(followed)s ORDER BY changed LIMIT {CHUNK}
"""
_FOLLOWED = "UPDATE review_queue SET followed = %(followed)s WHERE id = %(queue)s"


def catch_up(queue: Queue, policy: Policy) -> None:
    """Follow the votes that the queue has not yet seen."""
    while True:
        with locked(queue.sources):
            found = np.array(sql.rows(_NEWER, sources=queue.sources_id, followed=queue.followed))
            if not len(found):
                return
            rows_b = places_of(queue).rows(found[:, 0], found[:, 1])[1]
            follow(queue, policy, set(rows_b[rows_b >= 0].tolist()))
            # A full chunk may have ended among one vote's pairs.
            queue.followed = max(int(found[-1, 2]) - (len(found) == CHUNK), queue.followed + 1)
            sql.rows(_FOLLOWED, queue=queue.pk, followed=queue.followed)
        if len(found) < CHUNK:
            return


def follow(
    queue: Queue,
    policy: Policy,
    rows_b: Collection[int],
    changes: Mapping[int, Mapping[str, object]] | None = None,
) -> None:
    """Work out these records' questions afresh, after any `changes` to their tasks. Hold the lock.

    A record gets a task when there is something to ask.
    """
    tasks = tasks_of(queue, rows_b)
    known, numbers, due = labels.about(queue, rows_b), places_of(queue).b.numbers(list(rows_b)).tolist(), []
    for row_b, number in zip(rows_b, numbers, strict=True):
        task = tasks.get(row_b) or Task(queue_id=queue.pk, row_b=row_b)
        before = [getattr(task, name) for name in _KEPT]
        vars(task).update((changes or {}).get(row_b, {}))
        vars(task).update(
            vars(question(known[row_b], task.sampled, task.dubious, reviews_wanted(policy, number)))
        )
        if [getattr(task, name) for name in _KEPT] != before:
            due.append(task)
    if new := [task for task in due if not task.pk]:
        for task, case in zip(new, cases_of(queue, [task.row_b for task in new]), strict=True):
            task.case = case
    sql.save(due, unique="queue_id, row_b")


def tasks_of(queue: Queue, rows_b: Collection[int]) -> dict[int, Task]:
    query = f"SELECT * FROM review_task WHERE queue_id = %s AND row_b IN {sql.among(rows_b)}"
    return {task.row_b: task for task in Task.objects.raw(query, [queue.pk])}


def follow_in_chunks(queue: Queue, policy: Policy, changes: Mapping[int, Mapping[str, object]]) -> None:
    rows_b = list(changes)
    for start in range(0, len(rows_b), CHUNK):
        with locked(queue.sources):
            follow(queue, policy, rows_b[start : start + CHUNK], changes)


def blind_rows(queue: Queue, policy: Policy) -> tuple[list[int], list[int]]:
    """The run's A and B rows that any run has drawn for calibration, and that are not yet settled.

    Managers label these too, so no page shows their scores or votes.
    """
    drawn = Task.objects.filter(state__in=UNFINISHED, priority=Priority.SAMPLE)
    if queue.run.update:  # Reviewers are no longer offered the samples of an index's earlier states.
        drawn = drawn.filter(queue__run__update__gte=queue.run.update)
    for other in queue.sources.queues.filter(pk__in=drawn.values("queue")).select_related("run", "sources"):
        catch_up(other, policy)
    places, cases = (
        places_of(queue),
        list(drawn.filter(queue__sources=queue.sources).values_list("case__side", "case__record")),
    )
    rows_a = places.a.rows(
        [record for side, record in cases if side != places.side or places.within is not None]
    )
    rows_b = places.b.rows([record for side, record in cases if side == places.side])
    return rows_a.tolist(), rows_b.tolist()
