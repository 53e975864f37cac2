"""Weighted Dice of given pairs on the CPU, by the formula of `Weights`."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from compute.bits import I64, intrinsic, popcount, prefetch
from compute.device import Filters, Formula, Rows, Scorer, Scores, Weights
from compute.jit import kernel

AHEAD = 16  # Pairs between asking for filters and reading them.
SHIFT = 44  # Dice is `common * inverses[a + b] >> SHIFT`, exactly, while a + b is below 2**22.

Integers = NDArray[np.int64]


def pair_scorer(targets: Filters, weights: Weights) -> Scorer:
    _, parts, words = targets.shape
    inverses = -(-(20_000 << SHIFT) // np.arange(128 * words + 1).clip(1))

    def score(queries: Filters, query_rows: Rows, target_rows: Rows, floor: int) -> Scores:
        scores = np.empty(len(query_rows), np.int16)
        scratch = tuple(np.empty((4, parts), np.int64))
        _score(queries, targets, query_rows, target_rows, weights.formula, floor, inverses, scratch, scores)
        return scores

    return score


@intrinsic
def _count_two_words(_: Any, query: Any, i: Any, target: Any, j: Any) -> Any:
    """`_count` for the usual width, at which one vector register holds a whole part."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def load(position: int) -> Any:
            data = context.make_array(signature.args[position])(context, builder, arguments[position]).data
            parts = builder.bitcast(data, ir.VectorType(I64, 2).as_pointer())
            return builder.load(builder.gep(parts, [arguments[position + 1]]), align=8)

        theirs = load(2)
        both = [builder.bitcast(bits, ir.IntType(128)) for bits in (builder.and_(load(0), theirs), theirs)]
        counts = [builder.trunc(builder.ctpop(bits), I64) for bits in both]
        return context.make_tuple(builder, signature.return_type, counts)

    return types.UniTuple(types.int64, 2)(query, types.int64, target, types.int64), generate


@kernel(forceinline=True, _nrt=False)
def _count(query: Filters, i: int, target: Filters, j: int) -> tuple[int, int]:
    """The bits common to `query[i]` and `target[j]`, and the bits of `target[j]`."""
    if query.shape[1] == 2:
        return _count_two_words(query, i, target, j)
    common = size = 0
    for word in range(query.shape[1]):
        common += popcount(query[i, word] & target[j, word])
        size += popcount(target[j, word])
    return common, size


@kernel(forceinline=True, _nrt=False)
def _fetch(filters: Filters, first: int, words: int) -> None:
    """Prefetch every cache line of a filter; the usual three or fewer need no loop."""
    prefetch(filters, first)
    prefetch(filters, first + min(8, words - 1))
    prefetch(filters, first + words - 1)
    for word in range(16, words - 1, 8):
        prefetch(filters, first + word)


@kernel(_nrt=False)
def _score(
    queries: Filters,
    targets: Filters,
    query_rows: Rows,
    target_rows: Rows,
    formula: Formula,
    floor: int,
    inverses: Integers,
    scratch: tuple[Integers, ...],
    scores: Scores,
) -> None:
    weights, least, i, j = formula
    ours, theirs, dices, present = scratch
    row_words = targets.shape[1] * targets.shape[2]
    current = -1
    for pair in range(len(scores)):
        ahead = np.uint64(min(pair + AHEAD, len(scores) - 1))
        _fetch(targets, target_rows[ahead] * row_words, row_words)
        _fetch(queries, query_rows[ahead] * row_words, row_words)
        query, target = queries[np.uint32(query_rows[pair])], targets[np.uint32(target_rows[pair])]
        if query_rows[pair] != current:
            current = query_rows[pair]
            for part in range(len(weights)):
                ours[part] = _count(query, part, query, part)[1]
                present[part] = weights[part] * (ours[part] > 0)
        total = weight = 0
        for part in range(len(weights)):
            common, size = _count(query, part, target, part)
            dice = common * inverses[np.uint64(ours[part] + size)] >> SHIFT
            total += present[part] * dice
            weight += present[part] & -size >> 63  # `size > 0` would make LLVM test the words again.
            theirs[part], dices[part] = size, dice
        if i >= 0 and j >= 0:
            gain_i = _count(query, i, target, j)[0] * inverses[np.uint64(ours[i] + theirs[j])] >> SHIFT
            gain_j = _count(query, j, target, i)[0] * inverses[np.uint64(ours[j] + theirs[i])] >> SHIFT
            gain_i, gain_j = gain_i - dices[i], gain_j - dices[j]
            crossed = min(gain_i + gain_j, ours[i], ours[j], theirs[i], theirs[j]) > 0
            total += crossed * (weights[i] * gain_i + weights[j] * gain_j)
        score = np.int64(np.uint32(total) // np.uint32(max(weight, least)))
        scores[pair] = score * (score >= floor)
