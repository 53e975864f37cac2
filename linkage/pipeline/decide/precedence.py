"""Which of people's labels can stand together in one run."""

import numpy as np

from linkage.pipeline.shared.results import Array, Labels
from linkage.pipeline.spec import Spec


def upheld(labels: Labels, spec: Spec) -> Array:
    """For each label, whether it can stand beside those upheld before it.

    A B record has one match at most, and under one-to-one so has an A record. Within one file, matches
    join records into groups, and no group may hold two records that were told apart.
    """
    if spec.dedupe:
        return _within_one_file(labels)
    stands, matches = np.ones(len(labels), bool), np.flatnonzero(labels.match)
    sides = [labels.row_b, *[labels.row_a] * spec.one_to_one]
    rivals = matches[np.any([_repeated(rows[matches]) for rows in sides], axis=0)]
    taken: set[tuple[int, int]] = set()
    for at in rivals.tolist():
        records = {(side, int(rows[at])) for side, rows in enumerate(sides)}
        stands[at] = taken.isdisjoint(records)
        taken |= records if stands[at] else set()
    return stands


def in_force(labels: Labels | None, spec: Spec) -> Labels:
    return Labels.none() if labels is None else labels.take(upheld(labels, spec))


def _repeated(rows: Array) -> Array:
    _, place, counts = np.unique(rows, return_inverse=True, return_counts=True)
    return np.asarray(counts[place] > 1)


def _within_one_file(labels: Labels) -> Array:
    stands = np.ones(len(labels), bool)
    if labels.match.all() or not labels.match.any():
        return stands
    groups: dict[int, tuple[set[int], set[int]]] = {}  # by row: its group, and the rows told apart from it
    for at, (one, other, match) in enumerate(
        zip(*(a.tolist() for a in labels.arrays().values()), strict=True)
    ):
        small, large = sorted((groups.setdefault(row, ({row}, set())) for row in (one, other)), key=_size)
        if not match:
            stands[at] = small is not large
            if stands[at]:
                groups[one][1].add(other)
                groups[other][1].add(one)
        elif small is not large:
            stands[at] = small[0].isdisjoint(large[1])
            if stands[at]:
                large[0].update(small[0])
                large[1].update(small[1])
                groups.update(dict.fromkeys(small[0], large))
    return stands


def _size(group: tuple[set[int], set[int]]) -> int:
    return len(group[0])
