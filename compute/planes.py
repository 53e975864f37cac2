"""All-pairs search on the CPU: targets sorted by their number of bits, in tiles of bit planes.

A pair with `a` and `b` bits reaches the cutoff only with `cutoff * (a + b) / 20000` bits in common, which
bounds how many of the query's bits the target may miss. `sieve` finds the targets within that bound, and
only those are scored.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from compute.bits import lowest_bit, popcount, prefetch
from compute.device import Filters
from compute.hits import ROW_MASK, Keys
from compute.jit import kernel
from compute.sieve import LANES, PLANE_BYTES, STEP, TILE_WORDS, sieve

QUERIES_AT_ONCE = 1024
GROUP_BYTES = 32 * 1024  # Tiles that stay in the first-level cache while the queries pass.

Integers = NDArray[np.int64]


class Index(NamedTuple):
    targets: Filters
    rows: Integers  # the target in each lane
    planes: NDArray[np.uint64]  # [tiles, bits + 1, TILE_WORDS]; the last plane is empty, for padding
    fewest: Integers  # the least and the most bits of a target in each tile
    most: Integers
    rarest: Integers  # bit positions, from the rarest among the targets to the commonest
    rank: Integers  # the inverse of `rarest`


def build_index(targets: Filters) -> Index:
    count, bits = len(targets), 64 * targets.shape[1]
    sizes = count_bits(targets)
    rows = np.argsort(sizes.astype(np.min_scalar_type(bits)), kind="stable")
    starts = np.arange(0, count, LANES)
    fewest, most = sizes[rows[starts]], sizes[rows[np.minimum(starts + LANES, count) - 1]]
    memory = np.zeros((len(starts) * (bits + 1) + 1) * TILE_WORDS, np.uint64)
    aligned = memory[-memory.ctypes.data % PLANE_BYTES // 8 :][: len(memory) - TILE_WORDS]
    planes = aligned.reshape(len(starts), bits + 1, TILE_WORDS)
    _fill_planes(targets, rows, planes.reshape(len(starts), -1))
    sample = planes[:: len(planes) // 64 + 1, :bits]
    rarest = np.argsort(-np.bitwise_count(sample).sum(axis=(0, 2), dtype=np.int64))
    return Index(targets, rows, planes, fewest, most, rarest, np.argsort(rarest))


def search_index(index: Index, queries: Filters, cutoff: int, top_k: int) -> Keys:
    keys = np.zeros((len(queries), top_k), np.int64)
    block, words = min(len(queries), QUERIES_AT_ONCE), queries.shape[1]
    visits = np.empty((block, 64 * words + STEP), np.uint32)
    sizes, cutoffs = np.empty((2, block), np.int64)
    scratch = np.empty(max(words, TILE_WORDS), np.uint64)
    # A group shares one bound, so a small index, whose tiles differ much in bits, has no groups.
    group = max(1, min(GROUP_BYTES // index.planes[0].nbytes, len(index.planes) // 64))
    for start in range(0, len(queries), block):
        part = slice(start, start + block)
        cutoffs[:] = cutoff
        _plan_visits(index, queries[part], visits, sizes, scratch)
        _scan(index, group, queries[part], visits, sizes, cutoffs, scratch, keys[part])
    return keys


def count_bits(filters: Filters) -> Integers:
    sizes = np.empty(len(filters), np.int64)
    _count_bits(filters, sizes)
    return sizes


@kernel
def _count_bits(filters: Filters, sizes: Integers) -> None:
    for row in range(len(filters)):
        size = 0
        for word in range(filters.shape[1]):
            size += popcount(filters[row, word])
        sizes[row] = size


@kernel
def _fill_planes(targets: Filters, rows: Integers, tiles: NDArray[np.uint64]) -> None:
    words = targets.shape[1]
    for tile in range(len(tiles)):
        cells = tiles[tile]
        for lane in range(LANES):
            place = tile * LANES + lane
            ahead = rows[min(place + 24, len(rows) - 1)]
            prefetch(targets, ahead * words)
            prefetch(targets, ahead * words + words - 1)
            for word in range(words):
                bits = targets[rows[place], word] if place < len(rows) else np.uint64(0)
                cells[word * LANES + lane % 64 * TILE_WORDS + lane // 64] = ~bits
        # Transpose each 64 x 64 square of bits in place, by swapping ever smaller quarters.
        half, mask = 32, np.uint64(0xFFFFFFFF)
        while half:
            run, shift = half * TILE_WORDS, np.uint64(half)
            for start in range(0, words * LANES, 2 * run):
                for step in range(run):
                    upper, lower = np.uint64(start + step), np.uint64(start + run + step)
                    change = (cells[upper] >> shift ^ cells[lower]) & mask
                    cells[upper] ^= change << shift
                    cells[lower] ^= change
            half //= 2
            mask ^= mask << np.uint64(half)


@kernel
def _plan_visits(
    index: Index, queries: Filters, visits: NDArray[np.uint32], sizes: Integers, ranked: NDArray[np.uint64]
) -> None:
    """List the planes of each query's set bits, rarest first, since those rule targets out soonest."""
    words, one = queries.shape[1], np.uint64(1)
    for query in range(len(queries)):
        for word in range(words):
            ranked[word] = 0
        for word in range(words):
            bits = queries[query, word]
            while bits:
                place = np.uint64(index.rank[np.uint64(64 * word + lowest_bit(bits))])
                ranked[place >> np.uint64(6)] |= one << (place & np.uint64(63))
                bits &= bits - one
        size = 0
        for word in range(words):
            bits = ranked[word]
            while bits:
                visits[query, size] = index.rarest[np.uint64(64 * word + lowest_bit(bits))] * PLANE_BYTES
                size += 1
                bits &= bits - one
        for padding in range(STEP):
            visits[query, size + padding] = 64 * words * PLANE_BYTES
        sizes[query] = size


# Without reference counting (`_nrt`), taking a row of an array costs nothing.
@kernel(_nrt=False)
def _scan(
    index: Index,
    group: int,
    queries: Filters,
    visits: NDArray[np.uint32],
    sizes: Integers,
    cutoffs: Integers,
    alive: NDArray[np.uint64],
    keys: Keys,
) -> None:
    tiles = len(index.planes)
    for first in range(0, tiles, group):
        end = min(first + group, tiles)
        fewest, most = index.fewest[first], index.most[end - 1]
        for query in range(len(queries)):
            size, cutoff, plan = sizes[query], cutoffs[query], visits[query]
            needed = np.int64(np.uint64(cutoff * (size + fewest) + 19999) // np.uint64(20000))
            if needed > size or cutoff * (size + most) > 20000 * most:
                continue
            for tile in range(first, end):
                if sieve(index.planes, tile, plan, size, size - needed, alive):
                    cutoff = _check(index, tile, alive, queries[query], size, cutoff, keys[query])
                    cutoffs[query] = cutoff


@kernel(_nrt=False)
def _check(
    index: Index, tile: int, alive: NDArray[np.uint64], query: Filters, size: int, cutoff: int, heap: Keys
) -> int:
    """Score a tile's survivors. Returns the cutoff, raised to the worst score kept once `heap` is full."""
    for word in range(TILE_WORDS):
        lanes = alive[word]
        while lanes:
            place = tile * LANES + 64 * word + lowest_bit(lanes)
            lanes &= lanes - np.uint64(1)
            if place >= len(index.rows):
                break
            row = index.rows[place]
            common, total = 0, size
            for part in range(len(query)):
                common += popcount(query[part] & index.targets[row, part])
                total += popcount(index.targets[row, part])
            score = 20000 * common // max(total, 1)
            if score >= cutoff:
                _keep(heap, (score + 1) << 32 | ROW_MASK - row)
                cutoff = max(cutoff, (heap[0] >> 32) - 1)
    return cutoff


@kernel(_nrt=False)
def _keep(heap: Keys, key: int) -> None:
    """Replace the smallest key of a min-heap, if `key` is larger."""
    if key < heap[0]:
        return
    place = 0
    while 2 * place + 1 < len(heap):
        child = 2 * place + 1
        if child + 1 < len(heap) and heap[child + 1] < heap[child]:
            child += 1
        if heap[child] >= key:
            break
        heap[place] = heap[child]
        place = child
    heap[place] = key
