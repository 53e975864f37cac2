"""What follows for other pairs from a manager's marks. It is made part of their vote, and goes with it."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from linkage.pipeline.decide.precedence import upheld
from linkage.pipeline.shared.results import Labels
from linkage.services import outcome
from review.models import Pair, Queue
from review.verdicts import FIRM, PASSED, Label, State, labels
from review.verdicts.places import places_of, rows_of
from review.verdicts.tally import Marks

Rows = tuple[int, int]  # row_a, row_b


def with_implied(queue: Queue, votes: Sequence[Marks]) -> list[dict[Rows, str]]:
    """A match ends its record's disputes, and rejects its rivals."""
    dedupe = outcome.stored(queue.run).spec.dedupe
    matches = [pair for marks in votes for pair, label in marks.items() if label == Label.MATCH]
    known, rivals = labels.about(queue, [b for _, b in matches]), {} if dedupe else _rivals(queue, matches)
    implied: list[dict[Rows, str]] = [{} for _ in votes]
    for found, marks in zip(implied, votes, strict=True):
        for a, b in (pair for pair, label in marks.items() if label == Label.MATCH):
            found |= {
                (row, b): PASSED for row, pair in known[b].items() if pair.verdict.state == State.DISPUTED
            }
            found |= dict.fromkeys(rivals.get((a, b), ()), Label.NON_MATCH)
    if dedupe and (
        firm := {pair: label for marks in votes for pair, label in marks.items() if label in FIRM}
    ):
        implied[-1] |= _disproved(queue, firm)
    return [
        {**marks, **{pair: label for pair, label in found.items() if not marks.get(pair)}}
        for marks, found in zip(votes, implied, strict=True)
    ]


def _rivals(queue: Queue, matches: Sequence[Rows]) -> dict[Rows, list[Rows]]:
    """The pairs that want a record of each, and that anyone has matched: no undo may bring one back."""
    places, rivals = places_of(queue), defaultdict[Rows, list[Rows]](list)
    matched = Pair.objects.filter(
        sources=queue.sources_id, marks__label=Label.MATCH, marks__vote__withdrawal=None
    )
    for side in (1, 0) if outcome.stored(queue.run).spec.one_to_one else (1,):
        numbers = (places.a, places.b)[side].numbers([pair[side] for pair in matches]).tolist()
        sharing = defaultdict(list)
        for pair in rows_of(queue, matched.filter(**{f"record_{'ab'[side ^ places.turned]}__in": numbers})):
            sharing[pair[side]].append(pair)
        for pair in matches:
            rivals[pair] += sharing[pair[side]]
    return rivals


def _disproved(queue: Queue, firm: Marks) -> dict[Rows, str]:
    """Within one file, the opposite of each verdict that these marks and the older verdicts prove wrong."""
    stored, before = outcome.stored(queue.run), labels.verdicts_of(queue.run).standing().firm()
    first = Labels(
        *stored.candidates.oriented(*np.array(list(firm)).T), np.array([*firm.values()]) == Label.MATCH
    )
    others = before.take(~np.isin(before.codes(), first.codes()))
    lost = others.take(~upheld(Labels.join([first, others]), stored.spec)[len(first) :])
    return {
        (a, b): Label.NON_MATCH if match else Label.MATCH
        for a, b, match in zip(*(array.tolist() for array in lost.arrays().values()), strict=True)
    }
