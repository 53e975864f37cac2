"""Turns candidates into zones and links. A person comes first, then the cutoffs, then the model."""

import numpy as np

from linkage.pipeline.assign import assign
from linkage.pipeline.results import UNFORCED, Array, Candidates, DecidedBy, Decisions, Labels, Reason, Zone
from linkage.pipeline.spec import Cutoffs
from linkage.pipeline.store import StoredRun

# Just under a half, so that one of two identical candidates is linked.
LINK_PROBABILITY = 0.495


def decide(
    run: StoredRun, cutoffs: Cutoffs, labels: Labels | None = None, probability: Array | None = None
) -> Decisions:
    """`probability`, one for each candidate, replaces the run's own after the model is retrained."""
    candidates = run.candidates
    votes = votes_of(candidates, labels)
    chosen, taken = assign(candidates, votes, run.spec.one_to_one)
    chance = candidates.probability if probability is None else probability
    chance = chance[chosen] if run.spec.dedupe else _without_rejected(candidates, chance, votes, chosen)
    score, vote = candidates.score[chosen], votes[chosen]
    keyed, forced = candidates.keyed[chosen], candidates.forced[chosen]

    zone = (score >= cutoffs.lower).astype(np.int8) + (score >= cutoffs.upper)
    decided_by = np.full(len(chosen), DecidedBy.CUTOFF, np.int8)
    ruled = forced != UNFORCED
    zone[ruled], decided_by[ruled] = forced[ruled], DecidedBy.RULE
    zone[keyed], decided_by[keyed] = Zone.MATCH, DecidedBy.KEY

    reason = np.where(taken, Reason.TAKEN, candidates.reason[chosen]).astype(np.int8)
    zone[(zone == Zone.MATCH) & (reason != Reason.NONE)] = Zone.DUBIOUS
    dubious = zone == Zone.DUBIOUS
    decided_by[dubious] = np.where(np.isnan(chance[dubious]), DecidedBy.NOBODY, DecidedBy.MODEL)
    linked = (zone == Zone.MATCH) | (dubious & (chance >= LINK_PROBABILITY) & ~taken)

    labelled = vote != 0
    linked[labelled], decided_by[labelled] = vote[labelled] > 0, DecidedBy.REVIEWER
    rows = candidates.row_a[chosen], candidates.row_b[chosen]
    return Decisions(*rows, chosen, score, chance, zone, reason, linked, decided_by)


def votes_of(candidates: Candidates, labels: Labels | None) -> Array:
    """For each candidate: 1 if a person accepted it, -1 if they rejected it, else 0."""
    votes = np.zeros(len(candidates), np.int8)
    if labels is not None and len(labels):
        index = candidates.find(labels.row_a, labels.row_b)
        votes[index[index >= 0]] = np.where(labels.match[index >= 0], 1, -1)
    return votes


def _without_rejected(candidates: Candidates, probability: Array, votes: Array, chosen: Array) -> Array:
    """The chosen pairs' probabilities, given that their rejected rivals are out."""
    rejected = np.flatnonzero(votes < 0)
    chance = probability[chosen]
    if not len(rejected):
        return chance
    group = np.searchsorted(candidates.row_b[chosen], candidates.row_b[rejected])
    freed = np.bincount(group, probability[rejected], len(chosen))
    # A model that was sure of a rejected pair says little about the rest, so the boost is bounded.
    return np.where(votes[chosen] < 0, chance, np.minimum(chance / np.maximum(1 - freed, 1e-4), 1.0))


def queue_order(decisions: Decisions) -> Array:
    """The dubious entries that await a person, those whose link is likeliest to change first."""
    waiting = np.flatnonzero((decisions.zone == Zone.DUBIOUS) & (decisions.decided_by != DecidedBy.REVIEWER))
    chance = decisions.probability[waiting]
    doubt = np.nan_to_num(np.where(decisions.linked[waiting], 1 - chance, chance))
    return waiting[np.lexsort((-decisions.score[waiting], -doubt))]
