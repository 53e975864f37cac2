"""States a batch's groups as one candidate for each record, so that each join is one record's decision."""

import numpy as np

from compute.jit import frozen, kernel
from linkage.pipeline.resolve.unions import connect
from linkage.pipeline.shared.results import Array


def oriented(group: Array, ends: Array, best_first: Array) -> tuple[Array, Array]:
    """For each edge: whether it belongs to its first end, not its second; and whether it holds that record.

    The best edges make a tree of each group. Its root is left free for the group's likeliest join with an
    earlier group, which was refused.
    """
    groups = group[ends]
    inner, outer = (
        best_first[(groups[best_first, 0] == groups[best_first, 1]) == same] for same in (True, False)
    )
    holds, turned = np.zeros(len(ends), bool), groups[:, 0] > groups[:, 1]
    holds[inner] = connect(len(group), ends[inner])[1]
    root, later = np.arange(len(group)), np.where(turned, ends[:, 0], ends[:, 1])[outer]
    asked, first = np.unique(group[later], return_index=True)
    root[asked] = later[first]
    tree = np.vstack([ends[holds], ends[holds, ::-1]])
    tree = tree[np.argsort(tree[:, 0], kind="stable")]
    starts = np.searchsorted(tree[:, 0], np.arange(len(group) + 1))
    place = _walked(root[group == np.arange(len(group))], starts, frozen(tree[:, 1], np.int64))
    turned[inner] = place[ends[inner, 0]] > place[ends[inner, 1]]
    return turned, holds


@kernel
def _walked(roots: Array, starts: Array, neighbours: Array) -> Array:
    """Each record's place in a walk that meets every parent before its children."""
    place, walk, size = np.full(len(starts) - 1, -1), np.empty(len(starts) - 1, np.int64), len(roots)
    walk[:size], place[roots] = roots, np.arange(size)
    for at in range(len(walk)):
        for row in neighbours[starts[walk[at]] : starts[walk[at] + 1]]:
            if place[row] < 0:
                place[row], walk[size], size = size, row, size + 1
    return place
