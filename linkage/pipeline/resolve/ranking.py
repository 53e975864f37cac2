"""Ranks a stack's edges as candidates, and sets the weights and the starting cutoffs."""

from dataclasses import fields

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
from linkage.pipeline.resolve.grouping import Records, strongest_first
from linkage.pipeline.shared.groups import group_places
from linkage.pipeline.shared.results import Array, Columns, Reason
from linkage.pipeline.spec import TOP_SCORE, Cutoffs

MOST_CANDIDATES = 8


def in_rank(edges: Edges, ties: Array, needed: Columns) -> None:
    """Sorts the edges in place. Of a record's poor ones, only its first and the `needed` ones are kept."""
    modelled = edges.effects.shape[1] > 0
    merit = plain_merit(edges.score, edges.forced).astype(np.float32)
    if modelled:
        merit = (
            (edges.rank == 0)
            + edges.probability.astype(np.float32)
            + edges.score / np.float32(1000 * TOP_SCORE)
        )
    merit = merit * (edges.reason != Reason.VETOED) + 2 * edges.keyed * (edges.rank == 0 if modelled else 1)
    order = np.argsort(strongest_first(1000 * merit, ties, edges, slice(None)))
    edges.priority[order] = np.arange(len(order), dtype=np.int32)
    order = np.argsort(edges.row_b.astype(np.int64) << 32 | edges.priority)
    place = group_places(edges.row_b[order])
    kept = (place == 0) | (place < MOST_CANDIDATES) & (edges.strength[order] > np.log(PLAUSIBLE))
    order = order[
        kept | np.isin(edges.codes(), [*needed.codes(), *Columns(needed.row_b, needed.row_a).codes()])[order]
    ]
    for field in fields(edges):
        object.__setattr__(edges, field.name, getattr(edges, field.name)[order])
    edges.rank[:] = group_places(edges.row_b)


def calibrate(edges: Edges, records: Records, plan: Plan, studied: Study) -> tuple[Weights, Cutoffs]:
    """Scores the ranked edges again, in place, with weights that are fitted to the model."""
    best = np.flatnonzero((edges.rank == 0) & (records.first[edges.row_b] == edges.row_b))
    some = best[np.argsort(records.ties[edges.row_b[best]])[:FITTED_PAIRS]]
    start = np.array(plan.weights, float)
    weights = as_weights(studied, fit_weights(start, edges.dice[some], edges.probability[some]))
    edges.score[:] = weighted_scores(edges.dice, weights)
    best = best[np.argsort(edges.priority[best])]
    # A join that is given up parts several pairs, so none is, however long the queue.
    demoted = edges.reason[best] != Reason.NONE
    return weights, starting_cutoffs(edges.score[best], edges.probability[best], demoted, np.inf, plan.floor)
