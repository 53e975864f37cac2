"""What an update takes over from the state before it, so that only new records need be sought."""

from dataclasses import dataclass, replace

import numpy as np

from linkage.pipeline.encode.stack import Marks, Stack, read_marks, stack_of
from linkage.pipeline.model.judge import PLAUSIBLE
from linkage.pipeline.resolve.edges import Edges
from linkage.pipeline.shared.hashing import count
from linkage.pipeline.shared.results import Array, Labels
from linkage.pipeline.shared.stored import StoredRun
from linkage.pipeline.store.outputs import applied_labels


@dataclass(frozen=True)
class Carried:
    edges: Edges
    new: Array  # bool, by row: it is to be sought
    touched: Array  # bool: its group is to be judged again


def carried(before: StoredRun, stack: Stack, marks: Marks) -> Carried:
    """A record that has lost a plausible candidate is sought again, since that one may have hidden others."""
    place, old, size = _places(before, stack, marks), before.candidates, len(stack)
    a, b, strength = place[old.row_a], place[old.row_b], before.array("strength")
    sought, new = marks.first == np.arange(size), np.ones(size + 1, bool)
    new[place] = False
    plausible = strength > np.log(PLAUSIBLE)
    new[a[plausible & (b < 0)]] = new[b[plausible & (a < 0)]] = new[-1] = True
    kept = ~new[a] & ~new[b] | (b >= 0) & (marks.first[b] == a)
    touched = new.copy()
    touched[a[~kept & plausible]] = touched[b[~kept & plausible]] = True
    holds, count_ = (old.rank == 0) & ((old.probability >= 0.5) | old.keyed), len(old)
    edges = Edges(
        **replace(old, row_a=a, row_b=b, rank=(~holds).astype(np.int16)).arrays(), strength=strength,
        effects=before.array("effects") if before.summary["model"] else np.empty((count_, 0), np.float16),
        dice=np.empty((count_, 0), np.int16), rescued=np.zeros(count_, bool), blocks=before.array("blocks"),
    )  # fmt: skip
    return Carried(edges if kept.all() else edges.take(kept), new[:-1] & sought, touched[:-1])


def _places(before: StoredRun, stack: Stack, marks: Marks) -> Array:
    """For each earlier row, the row that has the same values now, or -1. A new version's copies are new."""
    place, old = np.full(before.count_b, -1, np.int32), stack_of(before).spools
    for name, now in stack.sources.items():
        if (was := before.sources.get(name)) is None:
            continue
        if old[name].stem == stack.spools[name].stem:
            place[was.start : was.stop] = np.arange(now.start, now.stop)
            continue
        rows, earlier = np.arange(now.start, now.stop, dtype=np.int32), read_marks(old[name])
        rows, sought = rows[marks.first[rows] == rows], earlier.first == np.arange(len(was))
        place[was.start : was.stop] = count(marks.identity[rows], rows + 1).of(earlier.identity) * sought - 1
    return place


def carried_labels(before: StoredRun, moved: Array, newer: Labels) -> Labels:
    """The newer ones first, since they correct the earlier."""
    old = applied_labels(before) or Labels.none()
    old = Labels(moved[old.row_a], moved[old.row_b], old.match)
    both = Labels.join([newer, old.take((old.row_a >= 0) & (old.row_b >= 0))])
    first = np.unique(np.sort([both.row_a, both.row_b], axis=0), axis=1, return_index=True)[1]
    return both.take(np.sort(first))
