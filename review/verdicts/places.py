"""Between a run's rows and the records that votes are about."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from django.db import connection, transaction
from django.db.models import QuerySet
from numpy.typing import ArrayLike

from linkage.models import Run
from linkage.pipeline.guess.subjects import subject_of
from linkage.pipeline.shared.results import Array, Candidates
from linkage.pipeline.spec import SIDES
from linkage.services import outcome
from linkage.services.sources import Numbering
from linkage.services.stacks import Stack, numbering_of
from review.models import Case, Pair, Queue, SourcePair
from review.verdicts import sql

CHUNK = 500  # records written in one transaction, so that reviewers never wait long for the lock
_LOCK = "SELECT 1 FROM review_sourcepair WHERE project_id = %(project)s ORDER BY id LIMIT 1 FOR NO KEY UPDATE"
_NEWEST = """
    SELECT (SELECT MAX(id) FROM review_vote WHERE sources_id = %(id)s),
        (SELECT MAX(changed) FROM review_pair WHERE sources_id = %(id)s)
"""


@dataclass(frozen=True)
class Places:
    """Rows are the run's way round, and records the sources'. One that the run lacks has a row below 0."""

    a: Numbering | Stack
    b: Numbering | Stack
    turned: bool
    within: Candidates | None  # in a deduplication, where the candidates say which of two records is B

    @property
    def side(self) -> str:
        """Of the sources, the one that is the run's B."""
        return "a" if self.turned else "b"

    @property
    def sides_of_b(self) -> str:
        """Those on which a pair may have a B record."""
        return self.side if self.within is None else "ab"

    def records(self, row_a: ArrayLike, row_b: ArrayLike) -> tuple[Array, Array]:
        a, b = self.a.numbers(row_a), self.b.numbers(row_b)
        if self.within is not None:
            return np.minimum(a, b), np.maximum(a, b)
        return (b, a) if self.turned else (a, b)

    def rows(self, record_a: ArrayLike, record_b: ArrayLike) -> tuple[Array, Array]:
        a, b = (record_b, record_a) if self.turned else (record_a, record_b)
        rows = self.a.rows(a), self.b.rows(b)
        return rows if self.within is None else self.within.oriented(*rows)

    def editions(self, row_a: ArrayLike, row_b: ArrayLike) -> Array:
        return self.a.editions(row_a) + self.b.editions(row_b)

    def row_of(self, case: Case) -> int | None:
        row = int(self.b.rows(case.record))
        return row if case.side == self.side and row >= 0 else None


def places_of(queue: Queue) -> Places:
    if "places" not in vars(queue):
        run, stored = queue.run, outcome.stored(queue.run)
        a, b = numbering_of(run, "a", stored.count_a), numbering_of(run, "b", stored.count_b)
        vars(queue)["places"] = Places(a, b, queue.turned, stored.candidates if stored.spec.dedupe else None)
    return cast(Places, vars(queue)["places"])


def queue_of(run: Run) -> Queue:
    queue = Queue.objects.select_related("sources").filter(run=run).first() or _new_queue(run)
    queue.run = run
    return queue


@transaction.atomic
def _new_queue(run: Run) -> Queue:
    run.project.lock()
    ids: list[Any] = [dataset and dataset.source_id for dataset in (run.dataset_a, run.dataset_b)]
    subjects = ["" if run.update else subject_of(run.asked, side) for side in SIDES]
    forwards, backwards = (
        dict(
            zip(
                ("source_a_id", "source_b_id", "subject_a", "subject_b"),
                ids[::way] + subjects[::way],
                strict=True,
            )
        )
        for way in (1, -1)
    )
    known = SourcePair.objects.filter(project=run.project)
    turned = known.filter(**backwards).first() if forwards != backwards and run.dataset_b else None
    sources = turned or known.get_or_create(project=run.project, **forwards)[0]
    return Queue.objects.get_or_create(run=run, defaults={"sources": sources, "turned": bool(turned)})[0]


@contextmanager
def locked(sources: SourcePair) -> Iterator[None]:
    """A transaction in which nobody else votes on these sources' records, or leases them.

    A vote may mark other sources' pairs too, so PostgreSQL locks the project's first row. SQLite's
    transactions take the write lock as they begin.
    """
    held = vars(sources)
    if held.get("locked"):
        yield
        return
    with transaction.atomic():
        if connection.features.has_select_for_update:
            sql.rows(_LOCK, project=sources.project_id)
        held["locked"] = True
        try:
            yield
        finally:
            held["locked"] = False


def cases_of(queue: Queue, rows_b: Sequence[int]) -> list[Case]:
    """In that order, made where need be. Call it with the lock held."""
    places = places_of(queue)
    records, mine = places.b.numbers(rows_b).tolist(), {"sources_id": queue.sources_id, "side": places.side}
    cases = {case.record: case for case in Case.objects.filter(record__in=records, **mine)}
    sql.save(
        absent := [Case(record=record, **mine) for record in dict.fromkeys(records) if record not in cases]
    )
    cases |= {case.record: case for case in absent}
    return [cases[record] for record in records]


def rows_of(queue: Queue, pairs: QuerySet[Pair]) -> list[tuple[int, int]]:
    """Of those that the run has both records of."""
    pairs = pairs.filter(sources=queue.sources_id)
    records = np.array(pairs.values_list("record_a", "record_b"), np.int64).reshape(-1, 2)
    return [(a, b) for a, b in np.column_stack(places_of(queue).rows(*records.T)).tolist() if min(a, b) >= 0]


def newest_vote(sources: SourcePair) -> int:
    """A page carries this, read before its verdicts, so that a vote cast from it says what its maker knew."""
    return max(vote or 0 for vote in sql.rows(_NEWEST, id=sources.pk)[0])
