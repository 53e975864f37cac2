"""Weighted Dice of given pairs on the CPU, by the formula of `Weights`."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from compute.bits import I64, intrinsic, popcount, prefetch
from compute.device import Filters, Formula, Rows, Scorer, Scores, Weights
from compute.jit import frozen, kernel

AHEAD = 16  # Pairs between asking for filters and reading them.
SHIFT = 44  # Dice is `common * inverses[a + b] >> SHIFT`, exactly, while a + b is below 2**22.

Integers = NDArray[np.int64]
Sums = tuple[int, int]  # of the weighted Dices, and of the weights that count
Scratch = tuple[Integers, ...]  # by part: the query's bits and weight, the target's bits, and their Dice


def pair_scorer(targets: Filters, weights: Weights) -> Scorer:
    inverses = _inverses(targets)

    def score(queries: Filters, query_rows: Rows, target_rows: Rows, floor: int) -> Scores:
        scores, scratch = (
            np.empty(len(query_rows), np.int16),
            (*np.empty((4, len(weights.weights)), np.int64),),
        )
        _score(
            (queries, targets), (query_rows, target_rows), weights.formula, floor, inverses, scratch, scores
        )
        return scores

    return score


def part_dices(a: Filters, b: Filters, swap: tuple[int, int] | None = None) -> Scores:
    """int16[pairs, parts], of each filter in `a` with its like in `b`; -1 for a part that does not count."""
    return _part_dices(
        frozen(a), frozen(b), Weights(np.ones(a.shape[1], np.int32), 0, swap).formula, _inverses(a)
    )


def weighted_scores(dices: Scores, weights: Weights) -> Scores:
    """What a scorer gives, from the `part_dices`."""
    return _means(frozen(dices), weights.formula)


def _inverses(filters: Filters) -> Integers:
    return -(-(20_000 << SHIFT) // np.arange(128 * filters.shape[2] + 1).clip(1))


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


@kernel(forceinline=True, _nrt=False)
def _take_up(query: Filters, formula: Formula, scratch: Scratch) -> None:
    ours, present = scratch[:2]
    for part in range(len(ours)):
        ours[part] = _count(query, part, query, part)[1]
        present[part] = formula[0][part] * (ours[part] > 0)


@kernel(forceinline=True, _nrt=False)
def _added(sums: Sums, weight: int, dice: int) -> Sums:
    return sums[0] + weight * dice, sums[1] + weight


@kernel(forceinline=True, _nrt=False)
def _mean(sums: Sums, formula: Formula) -> int:
    return int(np.uint32(sums[0]) // np.uint32(max(sums[1], formula[1])))


@kernel(forceinline=True, _nrt=False)
def _dices(query: Filters, target: Filters, formula: Formula, inverses: Integers, scratch: Scratch) -> Sums:
    (weights, _, i, j), (ours, present, theirs, dices), sums = formula, scratch, (0, 0)
    for part in range(len(dices)):
        common, size = _count(query, part, target, part)
        dice = common * inverses[np.uint64(ours[part] + size)] >> SHIFT
        # `size > 0` would make LLVM test the words again.
        theirs[part], dices[part], sums = size, dice, _added(sums, present[part] & -size >> 63, dice)
    if i >= 0 and j >= 0:
        gain_i = _count(query, i, target, j)[0] * inverses[np.uint64(ours[i] + theirs[j])] >> SHIFT
        gain_j = _count(query, j, target, i)[0] * inverses[np.uint64(ours[j] + theirs[i])] >> SHIFT
        gain_i, gain_j = gain_i - dices[i], gain_j - dices[j]
        crossed = min(gain_i + gain_j, ours[i], ours[j], theirs[i], theirs[j]) > 0
        dices[i], dices[j] = dices[i] + crossed * gain_i, dices[j] + crossed * gain_j
        return sums[0] + crossed * (weights[i] * gain_i + weights[j] * gain_j), sums[1]
    return sums


@kernel(_nrt=False)
def _score(
    filters: tuple[Filters, Filters], rows: tuple[Rows, Rows], formula: Formula, floor: int,
    inverses: Integers, scratch: Scratch, scores: Scores,
) -> None:  # fmt: skip
    (queries, targets), (query_rows, target_rows) = filters, rows
    row_words, current = targets.shape[1] * targets.shape[2], -1
    for pair in range(len(scores)):
        ahead = np.uint64(min(pair + AHEAD, len(scores) - 1))
        _fetch(targets, target_rows[ahead] * row_words, row_words)
        _fetch(queries, query_rows[ahead] * row_words, row_words)
        query, target = queries[np.uint32(query_rows[pair])], targets[np.uint32(target_rows[pair])]
        if query_rows[pair] != current:
            current = query_rows[pair]
            _take_up(query, formula, scratch)
        score = _mean(_dices(query, target, formula, inverses, scratch), formula)
        scores[pair] = score * (score >= floor)


@kernel
def _part_dices(a: Filters, b: Filters, formula: Formula, inverses: Integers) -> Scores:
    found, work = np.empty(a.shape[:2], np.int16), np.empty((4, a.shape[1]), np.int64)
    scratch = work[0], work[1], work[2], work[3]
    for pair in range(len(a)):
        _take_up(a[pair], formula, scratch)
        _dices(a[pair], b[pair], formula, inverses, scratch)
        for part in range(a.shape[1]):
            found[pair, part] = work[3, part] if work[0, part] and work[2, part] else -1
    return found


@kernel
def _means(dices: Scores, formula: Formula) -> Scores:
    scores = np.empty(len(dices), np.int16)
    for pair in range(len(dices)):
        sums = (0, 0)
        for part in range(dices.shape[1]):
            sums = _added(sums, formula[0][part] * (dices[pair, part] >= 0), np.int64(dices[pair, part]))
        scores[pair] = _mean(sums, formula)
    return scores
