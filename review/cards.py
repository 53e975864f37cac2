"""Everything shown about one pair: its records, its rivals and its warnings. Never its score."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from linkage import outcome
from linkage.field_titles import titles
from linkage.pipeline.results import Reason
from linkage.pipeline.store import StoredRun
from review import context
from review.comparison import Compared, compare
from review.models import Label, Queue

CONTEXT = "*"  # stands for the context columns among the fields to reveal
NAMESAKES = 3  # expected in A, from which a name is called common
HINTS = {
    Reason.RIVAL: _("Another candidate scores as well."),
    Reason.RELATIVE: _("These may be twins, siblings, or parent and child."),
    Reason.WEAK: _("What agrees is too little or too common."),
    Reason.TAKEN: _("This candidate was given to a better pair."),
}


@dataclass(frozen=True)
class Candidate:
    row: int
    id: str  # blank when masked
    fields: list[Compared]
    context: list[tuple[str, str]]
    taken: bool  # one-to-one, and it is matched to another B record


@dataclass(frozen=True)
class Card:
    row_b: int
    id_b: str
    context: list[tuple[str, str]]
    candidates: list[Candidate]  # the pair's own, then its rivals
    one_in: int | None  # records with B's given name and surname
    common: bool
    hint: str
    encoded: bool
    context_masked: bool


def card_of(
    queue: Queue,
    row_a: int,
    row_b: int,
    *,
    blind: bool,
    revealed: Collection[str] | None = None,
    brief: bool = False,
) -> Card | None:
    """None if the pair is no candidate in this run. Given `revealed`, every other field is masked.

    A brief card, for a list, has no rivals and no warnings.
    """
    run = outcome.stored(queue.run)
    pairs = run.candidates
    order = sorted(pairs.of(row_b), key=lambda index: pairs.row_a[index] != row_a)[: 1 if brief else None]
    rows = pairs.row_a[order].tolist()
    if rows[:1] != [row_a]:
        return None
    masked = revealed is not None and not run.encoded
    hidden = {CONTEXT, *(field.name for field in run.spec.fields)} - set(revealed or ()) if masked else set()
    (record,) = run.records("b", [row_b]).to_pylist()
    named = list(zip(run.spec.fields, titles(run.spec), strict=True))
    taken = set() if brief else _taken(queue, run, rows, row_b)
    extras = context.values(queue, "a", rows, CONTEXT in hidden)
    candidates = []
    for index, other, extra in zip(order, run.records("a", rows).to_pylist(), extras, strict=True):
        fields = [
            compare(
                field,
                title,
                None if run.encoded else (record[field.name], other[field.name]),
                dice,
                field.name in hidden,
            )
            for (field, title), dice in zip(named, pairs.similarity[index].tolist(), strict=True)
        ]
        row = other["row"]
        candidates.append(Candidate(row, "" if masked else other["id"], fields, extra, row in taken))
    share = float(pairs.commonness[order[0]])
    return Card(
        row_b=row_b,
        id_b="" if masked else record["id"],
        context=context.values(queue, "b", [row_b], CONTEXT in hidden)[0],
        candidates=candidates,
        one_in=int(float(f"{1 / share:.2g}")) if share > 0 else None,
        common=share * run.count_a >= NAMESAKES,
        hint="" if blind else str(HINTS.get(Reason(pairs.reason[order[0]]), "")),
        encoded=run.encoded,
        context_masked=CONTEXT in hidden,
    )


def clashes(queue: Queue, row_a: int, row_b: int) -> bool:
    """Whether matching this pair would give one A record to two B records, in a one-to-one run."""
    return bool(_taken(queue, outcome.stored(queue.run), [row_a], row_b))


def _taken(queue: Queue, run: StoredRun, rows: list[int], row_b: int) -> set[int]:
    """Those of these A rows that a person, or else the upper cutoff, has given to another B record."""
    if not run.spec.one_to_one:
        return set()
    others = run.candidates.take(np.flatnonzero(np.isin(run.candidates.row_a, rows, kind="sort")))
    sure = (others.rank == 0) & (others.score >= queue.run.cutoffs.upper) & (others.reason == Reason.NONE)
    linked = set(zip(others.row_a[sure].tolist(), others.row_b[sure].tolist(), strict=True))
    for pair in queue.files.pairs.filter(Q(row_a__in=rows) | Q(rival__in=rows)):
        if pair.outcome == Label.NON_MATCH:
            linked.discard((pair.row_a, pair.row_b))
        if pair.outcome == Label.MATCH or pair.rival is not None:
            linked.add((pair.row_a if pair.rival is None else pair.rival, pair.row_b))
    return {a for a, b in linked if b != row_b and a in rows}
