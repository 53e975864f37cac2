"""Groups the records of one file by person.

Deduplication links each record to its best earlier record, in a fixed order that does not depend on the
rows' order. A cluster is what those links connect.
"""

import numpy as np

from compute.jit import frozen, kernel
from linkage.pipeline.decide import votes_of
from linkage.pipeline.results import UNFORCED, Array, Candidates, Decisions, Labels, Reason, Zone
from linkage.pipeline.spec import TOP_SCORE
from linkage.pipeline.store import StoredRun

_SURE = 0.95


def cluster(run: StoredRun, decisions: Decisions, labels: Labels | None = None) -> Array:
    """For each row, the first row of its cluster. Records that a person told apart never share one."""
    candidates = run.candidates
    votes = votes_of(candidates, labels)
    joins = votes > 0
    joins[decisions.candidate[decisions.linked]] = True
    joins |= (votes == 0) & _bridges(run.candidates, decisions)
    edges = np.flatnonzero(joins)
    edges = edges[np.lexsort((candidates.priority[edges], -votes[edges]))]
    apart = np.flatnonzero(votes < 0)

    def pairs(index: Array) -> Array:
        return frozen(np.column_stack([candidates.row_a[index], candidates.row_b[index]]), np.int64)

    return _connect(run.count_b, pairs(edges), pairs(apart))


def _bridges(pairs: Candidates, decisions: Decisions) -> Array:
    """Runners-up sure enough to join two groups that did not recognise each other."""
    by_score = (decisions.zone != Zone.NON_MATCH) & ~pairs.keyed[decisions.candidate]
    by_score &= pairs.forced[decisions.candidate] == UNFORCED
    lower, upper = (
        decisions.score[by_score & (decisions.zone >= zone)].min(initial=TOP_SCORE)
        for zone in (Zone.DUBIOUS, Zone.MATCH)
    )
    plain = pairs.keyed | (pairs.forced == Zone.MATCH) | (pairs.forced == UNFORCED) & (pairs.score >= upper)
    return plain & (pairs.reason == Reason.NONE) | (pairs.score >= lower) & (pairs.probability >= _SURE)


@kernel
def _root(parent: Array, row: int) -> int:
    while parent[row] != row:
        parent[row] = parent[parent[row]]
        row = parent[row]
    return row


@kernel
def _connect(count: int, edges: Array, apart: Array) -> Array:
    parent, guarded = np.arange(count), np.zeros(count, np.bool_)
    for pair in range(len(apart)):
        guarded[apart[pair, 0]] = guarded[apart[pair, 1]] = True
    for edge in range(len(edges)):
        one, other = _root(parent, edges[edge, 0]), _root(parent, edges[edge, 1])
        one, other = min(one, other), max(one, other)
        allowed = one != other
        if allowed and guarded[one] and guarded[other]:
            for pair in range(len(apart)):
                left, right = _root(parent, apart[pair, 0]), _root(parent, apart[pair, 1])
                allowed &= min(left, right) != one or max(left, right) != other
        if allowed:
            parent[other] = one
            guarded[one] |= guarded[other]
    for row in range(count):
        parent[row] = _root(parent, row)
    return parent


def pairs_within(clusters: Array) -> tuple[Array, Array]:
    """Every two rows that share a cluster, the lower row first."""
    order = np.argsort(clusters, kind="stable")
    later = np.searchsorted(clusters[order], clusters[order], "right") - np.arange(len(order)) - 1
    first = np.repeat(np.arange(len(order)), later)
    step = np.arange(len(first)) - np.repeat(np.cumsum(later) - later, later) + 1
    return order[first], order[first + step]
