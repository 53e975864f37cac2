"""Votes as pages list them: who said what of which of the run's pairs, and what became of it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from django.db.models import Exists, OuterRef, Q

from linkage.pipeline.shared.outsiders import is_known, records
from linkage.services import outcome
from review.models import Mark, Pair, Queue, Vote
from review.verdicts import PASSED, Label
from review.verdicts.places import places_of
from review.verdicts.sharing import Records, peers


@dataclass(frozen=True)
class Marked:
    row_a: int
    row_b: int
    id_a: str
    id_b: str
    label: Label


@dataclass(frozen=True)
class Entry:
    vote: Vote
    marks: list[Marked]  # a match first
    row_b: int | None  # the record that was decided, if the run has it as one of B
    replaced: bool  # Its maker has since answered for all these pairs again.

    @property
    def stands(self) -> bool:
        return bool(self.vote.answer) and not self.vote.withdrawal_id and not self.replaced


def entries(queue: Queue, votes: Iterable[Vote]) -> list[Entry]:
    votes = list(votes)
    again = Mark.objects.filter(
        pair=OuterRef("pair"),
        vote__gt=OuterRef("vote"),
        vote__user=OuterRef("vote__user"),
        vote__kind=OuterRef("vote__kind"),
        vote__withdrawal=None,
    )
    given = (
        Mark.objects.filter(vote__in=votes, pair__sources=queue.sources_id)
        .exclude(label=PASSED)
        .order_by("label", "pk")
    )
    found = list(given.values_list("pair__record_a", "pair__record_b", "label", "vote", Exists(again)))
    marks = defaultdict[int, list[Marked]](list)
    for mark, marked in zip(found, _marked(queue, [mark[:3] for mark in found]), strict=True):
        marks[mark[3]] += [marked] if marked else []
    current = {vote for *_, vote, replaced in found if not replaced}
    rows = {v.pk: places_of(queue).row_of(v.case) for v in votes if v.sources_id == queue.sources_id}
    return [Entry(v, marks[v.pk], rows.get(v.pk), bool(v.answer) and v.pk not in current) for v in votes]


def of_record(queue: Queue, row_b: int) -> list[Entry]:
    """Every vote on a pair that has this record, the newest first."""
    places = places_of(queue)
    theirs = [Q(**{f"record_{side}": int(places.b.numbers(row_b))}) for side in places.sides_of_b]
    pairs = queue.sources.pairs.filter(theirs[0] | theirs[-1])
    votes = Vote.objects.filter(pk__in=Mark.objects.filter(pair__in=pairs).values("vote"))
    return entries(queue, votes.select_related("user", "case").order_by("-pk"))


def pair_in(queue: Queue, pair_id: int) -> Marked | None:
    """A labelled pair as this run has it, if it does."""
    pair = Pair.objects.get(pk=pair_id)
    records: Records | None = pair.record_a, pair.record_b
    for other, _, here in peers(queue.sources):
        records = here(records) if records and other.pk == pair.sources_id else records
    return _marked(queue, [(*records, pair.label)])[0] if records else None


def _marked(queue: Queue, marks: Sequence[tuple[int, int, str]]) -> list[Marked | None]:
    """From (record_a, record_b, label). None for a pair that the run does not know."""
    stored = outcome.stored(queue.run)
    row_a, row_b = places_of(queue).rows(*np.array([mark[:2] for mark in marks], np.int64).reshape(-1, 2).T)
    held = np.flatnonzero(is_known(stored, row_a, row_b))
    ids_a, ids_b = (
        records(stored, "a", row_a[held], ["id"])["id"],
        records(stored, "b", row_b[held], ["id"])["id"],
    )
    found: list[Marked | None] = [None] * len(marks)
    for at, id_a, id_b in zip(held.tolist(), ids_a.to_pylist(), ids_b.to_pylist(), strict=True):
        found[at] = Marked(int(row_a[at]), int(row_b[at]), id_a, id_b, Label(marks[at][2]))
    return found
