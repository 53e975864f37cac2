"""A CPU thread as a device."""

import numpy as np

from compute.bits import popcount
from compute.device import Device, Filters, Rows, Scorer, Scores, Weights
from compute.hits import ROW_MASK, Search
from compute.jit import kernel


class CpuDevice(Device):
    is_gpu = False

    def __init__(self, number: int = 0) -> None:
        self.name = f"CPU {number}"

    def searcher(self, targets: Filters) -> Search:
        def search(queries, cutoff, top_k):
            keys = np.zeros((len(queries), top_k), np.int64)
            _search(queries, targets, cutoff, keys)
            return keys

        return search

    def _scorer(self, targets: Filters, weights: Weights) -> Scorer:
        first, second = weights.swap or (-1, -1)

        def score(queries: Filters, query_rows: Rows, target_rows: Rows, floor: int) -> Scores:
            scores = np.empty(len(query_rows), np.int16)
            _score(
                queries,
                targets,
                query_rows,
                target_rows,
                weights.weights,
                max(weights.least, 1),
                first,
                second,
                floor,
                scores,
            )
            return scores

        return score


@kernel
def _search(queries, targets, cutoff, keys):
    for q in range(len(queries)):
        for t in range(len(targets)):
            common = total = 0
            for w in range(queries.shape[1]):
                common += popcount(queries[q, w] & targets[t, w])
                total += popcount(queries[q, w]) + popcount(targets[t, w])
            score = 20000 * common // max(total, 1)
            if score >= cutoff:
                worst = keys[q].argmin()
                keys[q, worst] = max(keys[q, worst], (score + 1) << 32 | ROW_MASK - t)


@kernel(forceinline=True)
def _dice(queries, q, i, targets, t, j):
    common = a = b = 0
    for w in range(queries.shape[2]):
        common += popcount(queries[q, i, w] & targets[t, j, w])
        a += popcount(queries[q, i, w])
        b += popcount(targets[t, j, w])
    return 20000 * common // (a + b) if a and b else -1


@kernel
def _score(queries, targets, query_rows, target_rows, weights, least, i, j, floor, scores):
    for pair in range(len(scores)):
        q, t = query_rows[pair], target_rows[pair]
        total = weight = 0
        for p in range(len(weights)):
            dice = _dice(queries, q, p, targets, t, p)
            if dice >= 0:
                total += weights[p] * dice
                weight += weights[p]
        if i >= 0:
            x, y = _dice(queries, q, i, targets, t, i), _dice(queries, q, j, targets, t, j)
            u, v = _dice(queries, q, i, targets, t, j), _dice(queries, q, j, targets, t, i)
            if x >= 0 and y >= 0 and u + v > x + y:
                total += weights[i] * (u - x) + weights[j] * (v - y)
        score = total // max(weight, least)
        scores[pair] = score if score >= floor else 0
