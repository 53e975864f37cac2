"""Groups the records of one file by person.

Deduplication links each record to its best earlier record, in a fixed order that does not depend on the
rows' order. A cluster is what those links connect.
"""

import numpy as np

from compute.jit import frozen, kernel
from linkage.pipeline.decide.precedence import in_force
from linkage.pipeline.shared.results import UNFORCED, Array, Candidates, Decisions, Labels, Reason, Zone
from linkage.pipeline.shared.stored import StoredRun
from linkage.pipeline.spec import TOP_SCORE

_SURE = 0.95


def clusters_of(run: StoredRun, decisions: Decisions, labels: Labels | None = None) -> Array:
    """For each row, the first row of its cluster. Records that a person told apart never share one."""
    candidates, labels = run.candidates, in_force(labels, run.spec)
    among = decisions.take(decisions.candidate >= 0)
    joins = _bridges(candidates, among)
    joins[among.candidate[among.linked]] = True
    edges = np.flatnonzero(joins & (candidates.votes(labels) == 0))
    edges = edges[np.argsort(candidates.priority[edges])]
    told = np.column_stack([labels.row_a, labels.row_b])
    joined = np.vstack(
        [told[labels.match], np.column_stack([candidates.row_a[edges], candidates.row_b[edges]])]
    )
    ruled_out = (candidates.reason >= Reason.OTHER_TWIN) & (candidates.votes(labels) <= 0)
    apart = np.vstack([told[~labels.match], np.column_stack([candidates.row_a, candidates.row_b])[ruled_out]])
    return _connect(run.count_b, frozen(joined, np.int64), frozen(apart, np.int64))


def _bridges(pairs: Candidates, decisions: Decisions) -> Array:
    """Runners-up sure enough to join two groups that did not recognise each other."""
    by_score = (decisions.zone != Zone.NON_MATCH) & ~pairs.keyed[decisions.candidate]
    by_score &= pairs.forced[decisions.candidate] == UNFORCED
    lower, upper = (
        decisions.score[by_score & (decisions.zone >= zone)].min(initial=TOP_SCORE)
        for zone in (Zone.DUBIOUS, Zone.MATCH)
    )
    plain = pairs.keyed | (pairs.forced == Zone.MATCH) | (pairs.forced == UNFORCED) & (pairs.score >= upper)
    likely = (pairs.probability >= _SURE) & (pairs.reason < Reason.MADE_UP)
    return plain & (pairs.reason == Reason.NONE) | (pairs.score >= lower) & likely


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
