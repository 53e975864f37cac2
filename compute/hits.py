"""The arguments and results of an all-pairs search.

While a search runs, each query's best targets are int64 keys, `(score + 1) << 32 | ~target`, so that a
larger key is a better hit and 0 is an empty place.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from compute.jit import frozen

ROW_MASK = 0xFFFFFFFF
MOST_ROWS = 2**31 - 1024
KEYS_AT_ONCE = 1 << 22

Keys = NDArray[np.int64]
# (queries, cutoff, top_k) -> keys int64[queries, top_k], in any order within a row
Search = Callable[[NDArray[np.uint64], int, int], Keys]


class Hits(NamedTuple):
    """One entry per pair found, ordered by query, falling score, then target."""

    query: NDArray[np.int32]
    target: NDArray[np.int32]
    score: NDArray[np.int16]

    @staticmethod
    def join(parts: Sequence["Hits"]) -> "Hits":
        empty = Hits(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.int16))
        return Hits(*(np.concatenate(column) for column in zip(empty, *parts, strict=True)))


def check_search(
    queries: NDArray[np.uint64], targets: NDArray[np.uint64], cutoff: int, top_k: int
) -> tuple[NDArray[np.uint64], NDArray[np.uint64], int]:
    """The filters as kernels take them, and the most hits that a query can have."""
    for filters in queries, targets:
        if not isinstance(filters, np.ndarray) or filters.dtype != np.uint64 or filters.ndim != 2:
            raise ValueError("Filters must be uint64[n, words] arrays.")
        if len(filters) > MOST_ROWS:
            raise ValueError(f"One search takes at most {MOST_ROWS:,} filters on each side.")
    if queries.shape[1] != targets.shape[1] or not targets.shape[1]:
        raise ValueError("Queries and targets must have the same number of words, at least one.")
    if not isinstance(cutoff, int | np.integer) or not 0 <= cutoff <= 10_000:
        raise ValueError("The cutoff must be an integer from 0 to 10,000.")
    if not isinstance(top_k, int | np.integer) or top_k < 0:
        raise ValueError("top_k must be an integer that is not negative.")
    return frozen(queries), frozen(targets), min(int(top_k), len(targets))


def collect(search: Search, queries: NDArray[np.uint64], rows: range, cutoff: int, top_k: int) -> Hits:
    """Search for `queries[rows]`, few enough at a time that a large `top_k` needs little memory."""
    parts = []
    step = max(1, KEYS_AT_ONCE // top_k)
    for start in rows[::step]:
        keys = search(queries[start : min(start + step, rows.stop)], int(cutoff), top_k).ravel()
        places = np.flatnonzero(keys)
        query = places // top_k + start
        found = keys[places]
        found = found[np.lexsort((-found, query))]
        target, score = ~found & ROW_MASK, (found >> 32) - 1
        parts.append(Hits(query.astype(np.int32), target.astype(np.int32), score.astype(np.int16)))
    return Hits.join(parts)
