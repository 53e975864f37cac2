import numpy as np
import pytest

from linkage.pipeline.resolve.forest import oriented
from linkage.pipeline.resolve.unions import connect


@pytest.mark.parametrize("seed", range(30))
def test_edges_join_groups_in_order_unless_two_records_are_apart(seed):
    rng, sets, used = np.random.default_rng(seed), [{row} for row in range(20)], []
    edges, apart = rng.integers(20, size=(25, 2)), rng.integers(20, size=(rng.integers(8), 2))
    for number, (one, other) in enumerate(edges):
        barred = any({a, b} & sets[one] and {a, b} & sets[other] for a, b in apart)
        used.append(sets[one] is not sets[other] and (number < 3 or not barred))
        for row in (both := sets[one] | sets[other]) if used[-1] else ():
            sets[row] = both
    found = connect(20, edges, apart=apart, firm=3)
    assert (found[0].tolist(), found[1].tolist()) == ([min(each) for each in sets], used)


@pytest.mark.parametrize("seed", range(20))
def test_each_record_of_a_group_but_one_is_held_by_one_edge(seed):
    rng = np.random.default_rng(seed)
    ends = np.unique(np.sort(rng.integers(30, size=(50, 2))), axis=0)
    ends = ends[ends[:, 0] != ends[:, 1]]
    group = connect(30, ends[rng.random(len(ends)) < 0.4])[0]
    turned, holds = oriented(group, ends, rng.permutation(len(ends)))
    owner = np.where(turned, ends[:, 0], ends[:, 1])
    assert len(set(owner[holds])) == holds.sum() == 30 - len(set(group))
    assert (connect(30, ends[holds])[0] == group).all()
    within = group[ends[:, 0]] == group[ends[:, 1]]
    assert set(owner[within]) == set(owner[holds])
    assert set(group[owner[~within]]) <= set(group[list(set(owner[~within]) - set(owner[holds]))])
