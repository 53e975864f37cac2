"""The verdicts as one run sees them: for all its records at once, or for a few."""

import json
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, fields

import numpy as np
from django.db.models import QuerySet

from linkage.models import Run
from linkage.pipeline.decide.precedence import upheld
from linkage.pipeline.errors import InputError
from linkage.pipeline.shared.outsiders import is_known
from linkage.pipeline.shared.results import Array, Columns, Labels
from linkage.services import outcome
from review.models import Pair, Queue
from review.verdicts import FIRM, Label, State, Verdict, sql
from review.verdicts.places import newest_vote, places_of, queue_of
from review.verdicts.questions import Known

_VERDICT = ", ".join(field.name for field in fields(Verdict))


@dataclass(frozen=True)
class Verdicts(Columns):
    """The oldest first."""

    pair: Array
    label: Array
    state: Array
    split: Array
    changed: Array  # bool: the label is firm, and was given before one of the records changed
    upheld: Array  # bool: false where it cannot stand beside an older one in this run

    @property
    def in_conflict(self) -> Array:
        return (self.state == State.CONFLICT) | ~self.upheld

    def standing(self) -> "Verdicts":
        """What the label counts, the label file and the accuracy figures are made of."""
        return self.take(self.upheld)

    def firm(self) -> Labels:
        firm = self.take(self.label != Label.UNSURE)
        return Labels(firm.row_a, firm.row_b, firm.label == Label.MATCH)

    def reviewed(self) -> outcome.Reviewed:
        set_aside = self.row_b[self.label != Label.NON_MATCH]
        return outcome.Reviewed(self.standing().firm(), set_aside, int(self.in_conflict.sum()))


def labelled(queue: Queue) -> QuerySet[Pair]:
    return queue.sources.pairs.exclude(state=State.OPEN)


def stamp(run: Run) -> list[int]:
    """Asking for fewer reviews settles pairs with no new vote, so those are counted too."""
    queue = queue_of(run)
    return [newest_vote(queue.sources), labelled(queue).count()]


def verdicts_of(run: Run) -> Verdicts:
    queue = queue_of(run)
    columns = {"record_a": int, "record_b": int, "since": int, "edition": int, "pk": int}
    columns |= {"label": "U9", "state": "U9", "split": bool}  # type: ignore[dict-item]
    table = np.array(list(labelled(queue).values_list(*columns)), list(columns.items()))
    table = table[np.lexsort((table["pk"], table["since"]))]
    held, row_a, row_b = _held(queue, table["record_a"], table["record_b"])
    table, stands = table[held], np.ones(len(row_a), bool)
    firm = table["label"] != Label.UNSURE
    changed = firm & (places_of(queue).editions(row_a, row_b) > table["edition"])
    found = Verdicts(
        row_a, row_b, table["pk"], table["label"], table["state"], table["split"], changed, stands
    )
    stands[firm] = upheld(found.firm(), outcome.stored(run).spec)
    return found


def about(queue: Queue, rows_b: Collection[int]) -> dict[int, dict[int, Known]]:
    """By B row and then by A row, the pairs that have a label or a review."""
    places = places_of(queue)
    records = places.b.numbers(list(rows_b)).tolist()
    theirs = " OR ".join(f"record_{side} IN {sql.among(records)}" for side in places.sides_of_b)
    found = sql.rows(
        f"SELECT record_a, record_b, wanted, {_VERDICT} FROM review_pair"
        f" WHERE sources_id = %(sources)s AND ({theirs}) ORDER BY since",
        sources=queue.sources_id,
    )
    pairs = [
        (record_a, record_b, wanted, verdict)
        for record_a, record_b, wanted, *rest, pending in found
        if (verdict := Verdict(*rest, json.loads(pending))).label or verdict.pending  # type: ignore[call-arg]
    ]
    known: dict[int, dict[int, Known]] = defaultdict(dict)
    if pairs:
        held, row_a, row_b = _held(queue, *(np.array([pair[side] for pair in pairs]) for side in (0, 1)))
        for at, a, b, edition in np.column_stack(
            [held, row_a, row_b, places.editions(row_a, row_b)]
        ).tolist():
            *_, wanted, verdict = pairs[at]
            known[b][a] = Known(verdict, verdict.label in FIRM and edition > verdict.edition, wanted)
    return known


def _held(queue: Queue, record_a: Array, record_b: Array) -> tuple[Array, Array, Array]:
    """Which of these pairs the run has both records of, and their rows."""
    row_a, row_b = places_of(queue).rows(record_a, record_b)
    held, stored = np.flatnonzero((row_a >= 0) & (row_b >= 0)), outcome.stored(queue.run)
    if not is_known(stored, row_a[held], row_b[held]).all():
        # A file that has been overwritten in the import folder leaves only the records that the run kept.
        with suppress(InputError):
            outcome.admit(queue.run, Columns(row_a[held], row_b[held]))
        held = held[is_known(stored, row_a[held], row_b[held])]
    return held, row_a[held], row_b[held]
