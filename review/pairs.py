"""Finds the database rows that stand for a run's files and for pairs of their records."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.db import connection, transaction

from linkage import outcome
from linkage.models import Run
from linkage.pipeline.results import Array
from review.models import FilePair, Pair, Policy, Queue
from review.policies import reviews_wanted

CHUNK = 1_000  # pairs written in one transaction, so that reviewers never wait long for the lock

Rows = tuple[int, int]  # row_a, row_b


def pair_keys(row_a: Array, row_b: Array) -> Array:
    """One integer a pair, ordered by `row_b`."""
    return row_b.astype("int64") << 32 | row_a


def pair_name(row_a: int, row_b: int) -> str:
    """What the audit log calls a pair. Rows, unlike ids, say nothing about a person."""
    return f"A{row_a}–B{row_b}"


def queue_of(run: Run) -> Queue:
    queue = Queue.objects.select_related("files").filter(run=run).first()
    if queue is None:
        contents = " ".join(file["sha256"] for file in outcome.stored(run).summary["inputs"])
        digest = hashlib.sha256(contents.encode()).hexdigest()
        files, _ = FilePair.objects.get_or_create(project=run.project, digest=digest)
        queue, _ = Queue.objects.get_or_create(run=run, defaults={"files": files})
    queue.run = run
    return queue


@contextmanager
def locked(files: FilePair) -> Iterator[None]:
    """A transaction in which nobody else leases or tallies these files' pairs.

    PostgreSQL locks the row. SQLite's transactions take the write lock as they begin.
    """
    with transaction.atomic(savepoint=False):
        if connection.features.has_select_for_update:
            FilePair.objects.select_for_update(no_key=True).values_list("pk").get(pk=files.pk)
        yield


def ensure_pairs(files: FilePair, policy: Policy, rows: Sequence[Rows]) -> list[Pair]:
    """The pairs with these rows, in that order, made where need be. Call it with the lock held."""
    found = Pair.objects.filter(files=files, row_b__in={row_b for _, row_b in rows})
    pairs = {(pair.row_a, pair.row_b): pair for pair in found}
    absent = [
        Pair(files=files, row_a=row_a, row_b=row_b, wanted=reviews_wanted(policy, row_a, row_b))
        for row_a, row_b in dict.fromkeys(rows)
        if (row_a, row_b) not in pairs
    ]
    pairs.update({(pair.row_a, pair.row_b): pair for pair in Pair.objects.bulk_create(absent)})
    return [pairs[key] for key in rows]
