"""Searches all of A for the B records that blocking left without a good candidate."""

from dataclasses import dataclass

import numpy as np

from compute import Device, share_work
from linkage.pipeline.plan.plan import PAPER_CUTOFFS
from linkage.pipeline.search.again import GOOD_SCORE
from linkage.pipeline.search.shards import ShardList, all_hits, earlier, merge
from linkage.pipeline.search.shortlist import Pairs
from linkage.pipeline.search.stream import Search
from linkage.pipeline.shared.files import read_array
from linkage.pipeline.shared.hashing import hash_rows
from linkage.pipeline.shared.results import Array, BlockingLoss
from linkage.pipeline.spec import Method, Spec

LEAST_RECORDS, LEAST_COMPARISONS = 2_000, 2_000_000_000


@dataclass(frozen=True)
class Rescue:
    pairs: Pairs
    loss: BlockingLoss


def budget_of(spec: Spec, count_a: int) -> int:
    return max(LEAST_RECORDS, LEAST_COMPARISONS // count_a) if spec.rescue is None else spec.rescue


def rescue(search: Search, found: Pairs) -> Rescue:
    plan, streamed, held, advance = search.plan, search.streamed, search.held, search.track.advance
    count_a, count_b = (spool.rows for spool in search.spools)
    wanted = np.full(count_b, bool(plan.keys) and plan.keys != [()] and not plan.search_all)
    good = GOOD_SCORE if plan.spec.method is Method.WEIGHTED else PAPER_CUTOFFS.upper
    wanted[found.row_b[found.score >= good]] = False
    eligible = int(np.count_nonzero(wanted))
    budget = budget_of(plan.spec, count_a)
    if not eligible or not budget:
        return Rescue(found.take(np.empty(0, np.int64)), BlockingLoss(eligible))

    def draw(rows: slice, ties: Array) -> Array:
        """Past the budget, a record's own hash says whether it is searched."""
        wanted[rows] &= (hash_rows(ties[:, None]) & 0xFFFFFFFF) < budget / eligible * 2**32
        return np.flatnonzero(wanted[rows]).astype(np.int32)

    chosen = draw(slice(None), held.tie) if plan.streamed == "a" else None
    rescued: dict[int, Pairs] = {}

    def in_shard(device: Device, shard: int) -> int:
        whole, ties = (read_array(streamed.folder, f"{name}-{shard}") for name in ("whole", "tie"))
        best = ShardList(plan, ties, held.tie, streamed.starts[shard])
        if chosen is None:
            rows = draw(slice(*streamed.starts[shard : shard + 2]), ties)
            hits = (
                (rows[b], a, s) for b, a, s in all_hits(device, whole[rows], held.whole, plan.search_cutoff)
            )
        else:
            hits = (
                (a, chosen[b], s)
                for b, a, s in all_hits(device, held.whole[chosen], whole, plan.search_cutoff)
            )
        for some in hits:
            best.offer(*earlier(plan, (ties, held.tie), *some))
        rescued[shard] = best.pairs()
        return 1

    share_work(
        search.devices, streamed.shards, in_shard, lambda *_: advance(len(rescued) / len(streamed.shards))
    )
    pairs = merge(plan, (rescued.pop(shard) for shard in streamed.shards), count_b)
    return Rescue(pairs, BlockingLoss(eligible, int(np.count_nonzero(wanted))))
