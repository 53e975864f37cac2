"""Connects records along edges, the first edges first."""

import numpy as np

from compute.jit import frozen, kernel
from linkage.pipeline.shared.results import Array

_NONE = np.empty((0, 2), np.int64)


def connect(
    count: int, edges: Array, *, most: int = 0, apart: Array = _NONE, firm: int = 0
) -> tuple[Array, Array]:
    """For each record, the first of its group; and for each edge, whether it joined two groups.

    No two sizeable groups make one of over `most` records, and none gets both of a pair that is `apart`,
    except by the `firm` first edges.
    """
    return _connect(count, frozen(edges, np.int32), frozen(apart, np.int32).ravel(), most or count, firm)


@kernel(inline="always")
def _root(parent: Array, row: int) -> int:
    while parent[row] != row:
        parent[row] = parent[parent[row]]
        row = parent[row]
    return row


@kernel
def _connect(count: int, edges: Array, apart: Array, most: int, firm: int) -> tuple[Array, Array]:
    parent, size = np.arange(count, dtype=np.int32), np.ones(count, np.int32)
    # Each group has a ring of its places in `apart`. The other end of a pair stands beside it.
    ring, following = np.full(count if len(apart) else 0, -1, np.int32), np.arange(len(apart))
    for place, row in enumerate(apart):
        if ring[row] >= 0:
            following[place], following[ring[row]] = following[ring[row]], place
        ring[row] = place
    used = np.zeros(len(edges), np.bool_)
    for edge in range(len(edges)):
        one, other = _root(parent, edges[edge, 0]), _root(parent, edges[edge, 1])
        small, large = (one, other) if size[one] < size[other] else (other, one)
        allowed = one != other and (edge < firm or size[one] + size[other] <= most or 50 * size[small] < most)
        guarded = len(apart) and ring[one] >= 0 and ring[other] >= 0
        if allowed and guarded and edge >= firm:
            place = following[ring[small]]
            while place != ring[small] and _root(parent, apart[place ^ 1]) != large:
                place = following[place]
            allowed = _root(parent, apart[place ^ 1]) != large
        if allowed:
            first = min(one, other)
            parent[max(one, other)], size[first], used[edge] = first, size[one] + size[other], True
            if guarded:
                following[ring[one]], following[ring[other]] = following[ring[other]], following[ring[one]]
            elif len(apart):
                ring[first] = max(ring[one], ring[other])
    for row in range(count):
        parent[row] = _root(parent, row)
    return parent, used
