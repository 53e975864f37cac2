"""Groups the records of a deduplication or an index by person.

A record's first candidate is the join that holds it in its group. A cluster is what the links connect.
"""

import numpy as np

from linkage.pipeline.decide.precedence import in_force
from linkage.pipeline.resolve.unions import connect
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
    return connect(run.count_b, joined, apart=apart, firm=int(labels.match.sum()))[0].astype(np.int64)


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


def pairs_within(clusters: Array) -> tuple[Array, Array]:
    """Every two rows that share a cluster, the lower row first."""
    order = np.argsort(clusters, kind="stable")
    later = np.searchsorted(clusters[order], clusters[order], "right") - np.arange(len(order)) - 1
    first = np.repeat(np.arange(len(order)), later)
    step = np.arange(len(first)) - np.repeat(np.cumsum(later) - later, later) + 1
    return order[first], order[first + step]
