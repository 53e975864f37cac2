"""The CUDA kernels. Each is built for one width of filter, so that its loops unroll into registers.

Arrays are flat. Numba widens every integer result to 64 bits and turns a mix of signed and unsigned into a
float, so values are cast back where it matters. Importing this module loads Numba's CUDA target.
"""

# Numba's annotations describe its compiler's stubs, not what these names mean inside a kernel.
# mypy: ignore-errors

from typing import Any

import numpy as np
from numba import cuda

from compute.hits import ROW_MASK

THREADS = 128  # A block's threads, each with one query or one pair.
SPAN = 4096  # The targets that one block of the search compares with its queries.
MOST_WORDS = 128  # 32 targets must fit in shared memory.
FOLD = 3  # Half-words merged before one count, which keeps the logic and the count units equally busy.


def search_kernel(words: int) -> Any:
    """`kernel[(query blocks, spans), THREADS](targets, first, queries, keys, cutoff, top_k)`.

    Filters are uint32 half-words; `first` is the row of the first target. `keys` (see `compute.hits`) start
    as zeros and gather each query's best hits over any number of blocks and launches.

    A pair reaches the cutoff only if at most `(10000 - cutoff) / 10000` of its bits differ. OR-ing the
    differences of several half-words can only lower their count, so one count stands for several, and
    only the pairs that it cannot rule out are scored.
    """
    halves = 2 * words
    folds = -(-halves // FOLD)
    stride = halves // 4 * 4 + 4  # A target, then its number of bits, in whole 16-byte loads.
    staged = 128 if words <= 32 else 32

    def search(targets: Any, first: int, queries: Any, keys: Any, cutoff: int, top_k: int) -> None:
        stage = cuda.shared.array((staged, stride), np.uint32)
        ours = cuda.local.array(halves, np.uint32)
        query = cuda.blockIdx.x * THREADS + cuda.threadIdx.x
        active = query < len(queries) // halves  # Idle threads still stage targets and meet the barriers.
        size = 0
        for half in range(halves):
            ours[half] = queries[query * halves + half] if active else 0
            size += np.int64(cuda.popc(ours[half]))
        best = query * top_k
        begin = np.int64(cuda.blockIdx.y) * SPAN
        end = min(begin + SPAN, len(targets) // halves)

        for start in range(begin, end, staged):
            cuda.syncthreads()
            for place in range(cuda.threadIdx.x, staged, THREADS):
                row = min(start + place, end - 1)
                bits = 0
                for half in range(halves):
                    stage[place, half] = targets[row * halves + half]
                    bits += np.int64(cuda.popc(targets[row * halves + half]))
                stage[place, halves] = bits
            cuda.syncthreads()
            if not active:
                continue
            worst = keys[best + top_k - 1]  # It only rises, so a stale value is safe.
            for batch in range(0, staged, 32):
                room = np.int32(10000 - max(cutoff, (worst >> 32) - 1))
                ruled_out = np.uint32(0)
                lane = np.uint32(0)  # Unsigned, or each read would test for a negative index.
                while lane < 32:  # Unlike `range`, this leaves no 64-bit bookkeeping in the loop.
                    target = stage[np.uint32(batch + lane)]
                    lane = np.uint32(lane + 1)
                    differing = np.int32(0)
                    for fold in range(folds):
                        merged = np.uint32(0)
                        for step in range(FOLD):
                            if fold * FOLD + step < halves:
                                half = fold * FOLD + step
                                merged = np.uint32(merged | ours[half] ^ target[half])
                        differing = np.int32(differing + np.int32(cuda.popc(merged)))
                    margin = np.int32((size + np.int32(target[halves])) * room - differing * 10000)
                    ruled_out = np.uint32(ruled_out << 1 | np.uint32(margin) >> 31)

                survivors = np.uint32(~ruled_out)
                while survivors:
                    bit = np.int64(cuda.ffs(survivors)) - 1
                    survivors = np.uint32(survivors & (survivors - 1))
                    place = np.uint32(batch + 31 - bit)
                    common = 0
                    for half in range(halves):
                        common += np.int64(cuda.popc(np.uint32(ours[half] & stage[place, half])))
                    total = max(size + np.int64(stage[place, halves]), 1)
                    score = np.int64(np.uint32(20000 * common) // np.uint32(total))
                    key = (score + 1) << 32 | ROW_MASK - (first + start + np.int64(place))
                    if score >= cutoff and key > worst and start + np.int64(place) < end:
                        # Each place keeps the larger key and passes the smaller on, so no lock is needed.
                        for rank in range(top_k):
                            key = min(key, cuda.atomic.max(keys, best + rank, key))
                            if not key:
                                break
                        worst = keys[best + top_k - 1]

    return cuda.jit(search)


def score_kernel(parts: int, words: int) -> Any:
    """`kernel[blocks, THREADS](targets, first, queries, query_rows, target_rows, weights, scores, ...)`.

    Filters are uint64 words. Pairs whose target is not among these `targets` are left as they are.
    """
    row_words = parts * words

    @cuda.jit(device=True)
    def dice(queries: Any, query: int, targets: Any, target: int) -> int:
        """The Dice of the parts that start at these words, or -1 if either is empty."""
        common = ours = theirs = 0
        for word in range(words):
            a, b = queries[query + word], targets[target + word]
            common += np.int64(cuda.popc(a & b))
            ours += np.int64(cuda.popc(a))
            theirs += np.int64(cuda.popc(b))
        if ours == 0 or theirs == 0:
            return -1
        return np.int64(np.uint32(20000 * common) // np.uint32(ours + theirs))

    def score(
        targets: Any,
        first: int,
        queries: Any,
        query_rows: Any,
        target_rows: Any,
        weights: Any,
        scores: Any,
        least: int,
        i: int,
        j: int,
        floor: int,
    ) -> None:
        pair = cuda.grid(1)
        if pair >= len(scores):
            return
        query = np.int64(query_rows[pair]) * row_words
        target = (np.int64(target_rows[pair]) - first) * row_words
        if target < 0 or target >= len(targets):
            return
        total = weight = 0
        at_i = at_j = -1
        for part in range(parts):
            value = dice(queries, query + part * words, targets, target + part * words)
            at_i = value if part == i else at_i
            at_j = value if part == j else at_j
            if value >= 0:
                total += np.int64(weights[part]) * value
                weight += np.int64(weights[part])
        if at_i >= 0 and at_j >= 0:
            gain_i = dice(queries, query + i * words, targets, target + j * words) - at_i
            gain_j = dice(queries, query + j * words, targets, target + i * words) - at_j
            if gain_i + gain_j > 0:
                total += np.int64(weights[i]) * gain_i + np.int64(weights[j]) * gain_j
        result = np.int64(np.uint32(total) // np.uint32(max(weight, least)))
        scores[pair] = result if result >= floor else 0

    return cuda.jit(score)
