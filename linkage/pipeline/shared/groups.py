"""Arrays in which the entries of one record stand together."""

import numpy as np

from linkage.pipeline.shared.results import Array


def group_starts(rows: Array) -> Array:
    """Where each run of equal values begins."""
    return np.flatnonzero(np.diff(rows, prepend=-1))


def group_numbers(rows: Array) -> Array:
    """For each entry, which run of equal values it is in, from 0."""
    return np.cumsum(np.diff(rows, prepend=-1) != 0) - 1


def best_of(values: Array, group: Array) -> Array:
    """For each pair, the largest value in its group."""
    best = np.zeros(group.max(initial=0) + 1, values.dtype)
    np.maximum.at(best, group, values)
    return best[group]


def leaders(values: Array, group: Array) -> Array:
    """Where each group has its first largest value."""
    best = np.flatnonzero(values == best_of(values, group))
    return best[group_starts(group[best])]


def group_places(rows: Array) -> Array:
    """For each entry, how many equal ones stand before it."""
    places = np.arange(len(rows), dtype=np.int32)
    places -= np.maximum.accumulate(places * (np.diff(rows, prepend=rows[:1]) != 0))
    return places


def distinct(values: Array) -> Array:
    """Rising. Quicker than `np.unique` on many values, none of them negative."""
    values = np.sort(values)
    return values[group_starts(values)]
