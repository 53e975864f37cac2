"""Seeded filters for the kernels' property tests."""

import numpy as np

from compute import Weights
from tests import reference


def pack(bits):
    return np.packbits(bits, axis=-1, bitorder="little").view(np.uint64)


def related_filters(rng, counts, shape):
    """Noisy copies of a few originals, so that every score occurs, with ties, empty and full parts."""
    *parts, words = shape
    density = rng.choice([0.05, 0.25, 0.5, 0.8]) * rng.uniform(0.3, 1.2, (*parts, 64 * words))
    originals = rng.random((12, *density.shape)) < density
    sides = []
    for count in counts:
        bits = originals[rng.integers(0, len(originals), count)]
        noise = rng.choice([0, 0.01, 0.04, 0.1, 0.3], (count, *parts, 1))
        bits ^= rng.random(bits.shape) < noise
        bits[rng.random((count, *parts)) < 0.08] = False
        bits[rng.random((count, *parts)) < 0.02] = True
        sides.append(pack(bits))
    return sides


def as_list(hits):
    return list(zip(*(column.tolist() for column in hits), strict=True))


def check_scorer(device, rng, parts, words, pairs):
    queries, targets = related_filters(rng, (20, 50), (parts, words))
    swap = tuple(rng.permutation(parts)[:2].tolist()) if parts > 1 else None
    if swap:
        targets[::2, swap] = targets[::2, swap[::-1]]
    weights = rng.integers(0, 100_000 // parts + 1, parts)
    least = int(rng.choice([0, weights.sum() * 3 // 4]))
    query_rows = np.sort(rng.integers(0, len(queries), pairs)).astype(np.int32)
    target_rows = rng.integers(0, len(targets), pairs).astype(np.int32)
    for crossing, floor in (swap, 0), (None, 0), (swap, 5000):
        score = device.scorer(targets, Weights(weights, least, crossing))
        expected = [
            reference.weighted_score(queries[q], targets[t], weights, least, crossing)
            for q, t in zip(query_rows, target_rows, strict=True)
        ]
        found = score(queries, query_rows, target_rows, floor)
        assert found.dtype == np.int16
        assert found.tolist() == [value if value >= floor else 0 for value in expected]
