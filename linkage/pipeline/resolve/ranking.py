"""Ranks a stack's edges as candidates, and sets the weights and the starting cutoffs."""

import numpy as np

from compute import Weights
from compute.pairs import weighted_scores
from linkage.pipeline.decide.cutoffs import starting_cutoffs
from linkage.pipeline.decide.rank import plain_merit
from linkage.pipeline.model.judge import PLAUSIBLE
from linkage.pipeline.model.weights import FITTED_PAIRS, fit_weights
from linkage.pipeline.plan.plan import Plan
from linkage.pipeline.plan.study import Study
from linkage.pipeline.plan.weights import as_weights
from linkage.pipeline.resolve.edges import Edges
from linkage.pipeline.resolve.grouping import strongest_first
from linkage.pipeline.shared.results import Array, Columns, Reason
from linkage.pipeline.spec import TOP_SCORE, Cutoffs

MOST_CANDIDATES = 8


def in_rank(edges: Edges, ties: Array, needed: Columns) -> tuple[Array, Array]:
    """The edges to keep, in the order of candidates, and each edge's priority.

    Of a record's poor ones, only its first and the `needed` ones are kept.
    """
    if edges.effects.shape[1]:
        merit = edges.probability.astype(np.float32) + (edges.rank == 0) * (1 + np.float32(2) * edges.keyed)
        merit += edges.score / np.float32(1000 * TOP_SCORE)
    else:
        merit = plain_merit(edges.score, edges.forced).astype(np.float32) + 2 * edges.keyed
    merit *= 1000 * (edges.reason != Reason.VETOED).astype(np.float32)
    priority = np.empty(len(edges), np.int32)
    priority[strongest_first(merit, ties, edges.row_a, edges.row_b)] = np.arange(len(edges), dtype=np.int32)
    order = np.argsort(edges.row_b.astype(np.int64) << 32 | priority).astype(np.int32)
    rows = np.pad(edges.row_b[order], (MOST_CANDIDATES, 0), constant_values=-1)
    first, among = (
        rows[MOST_CANDIDATES:] != rows[MOST_CANDIDATES - n : len(rows) - n] for n in (1, MOST_CANDIDATES)
    )
    kept = first | among & (edges.strength[order] > np.log(PLAUSIBLE))
    if len(needed):
        kept |= np.isin(edges.codes(), [needed.codes(), Columns(needed.row_b, needed.row_a).codes()])[order]
    return order[kept], priority


def calibrate(edges: Edges, dice: Array, best: Array, plan: Plan, studied: Study) -> tuple[Weights, Cutoffs]:
    """Scores the edges again, in place, with weights that are fitted to the model.

    `best` are the first edges of the records that were sought, in the order of their ties.
    """
    some, start = best[:FITTED_PAIRS], np.array(plan.weights, float)
    weights = as_weights(studied, fit_weights(start, dice[some], edges.probability[some]))
    edges.score[:] = weighted_scores(dice, weights)
    # A join that is given up parts several pairs, so none is, however long the queue.
    demoted = edges.reason[best] != Reason.NONE
    return weights, starting_cutoffs(edges.score[best], edges.probability[best], demoted, np.inf, plan.floor)
