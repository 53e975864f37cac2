"""Scores and ranks each B record's candidates, marks the doubtful ones, and sets the starting cutoffs."""

from dataclasses import dataclass

import numpy as np

from compute import Weights
from linkage.pipeline.assign import group_starts
from linkage.pipeline.compare import Examined, Examiner
from linkage.pipeline.model import judge, looks_related
from linkage.pipeline.plan import PAPER_CUTOFFS, WEIGHTED_FLOOR, Plan, Study, with_given_cutoffs
from linkage.pipeline.results import UNFORCED, Array, Candidates, Reason, Zone
from linkage.pipeline.rules import ruled_zones
from linkage.pipeline.spec import TOP_SCORE, Cutoffs, Method
from linkage.pipeline.weights import SURE, as_weights, fit_weights, starting_cutoffs


@dataclass(frozen=True)
class Ranked:
    candidates: Candidates
    effects: Array | None  # the model's, for each candidate
    weights: Weights
    cutoffs: Cutoffs


def rank(plan: Plan, studied: Study, pairs: Examined, examiner: Examiner) -> Ranked:
    spec, counts = plan.spec, (studied.as_drawn.count_a, studied.as_drawn.count_b)
    # Sums of floats depend on their order, so the order must not depend on the files'.
    order = _order_by(_number(pairs.tie_b, pairs.row_b), pairs.tie_a)
    pairs = pairs.take(order)
    record = np.cumsum(np.diff(pairs.row_b, prepend=-1) != 0) - 1
    modelled = bool(pairs.levels.shape[1])
    weights, forced = plan.scoring, np.full(len(pairs), UNFORCED, np.int8)
    reason = np.zeros(len(pairs), np.int8)
    probability, effects = np.full(len(pairs), np.nan), None

    if modelled:
        judged = judge(spec, pairs, record, pairs.levels, pairs.ratios, counts, examiner.strangers.shares)
        probability, effects = judged.probability, judged.effects
        leading = np.flatnonzero(probability == _best_of(probability, record))
        start = np.array(plan.weights, float)
        weights = as_weights(
            studied.traits, fit_weights(start, pairs.dice[leading], probability[leading]), studied.present
        )
        score = weighted_score(pairs.dice, weights)
        reason[probability < SURE] = Reason.WEAK
        kin = (probability < SURE) & (judged.household > (1 - probability) / 2)
        reason[kin | looks_related(studied.traits, pairs.levels, examiner.concealed)] = Reason.RELATIVE
        merit = probability
    else:
        score = pairs.whole if spec.fields or not spec.key_a else np.full(len(pairs), TOP_SCORE, np.int16)
        if spec.method is Method.RULES:
            forced = ruled_zones(spec, pairs.similarity)
        merit = np.where(forced == UNFORCED, Zone.DUBIOUS, forced) / 3 + score / (3 * TOP_SCORE + 1)

    # A shared key settles a pair, unless the fields deny it outright or several A records have the key.
    trusted = pairs.keyed & (score >= WEIGHTED_FLOOR)
    if not spec.dedupe:
        trusted &= np.bincount(record, pairs.keyed)[record] == 1
    reason[trusted] = Reason.NONE
    reason[pairs.keyed & (score < WEIGHTED_FLOOR) & (reason == Reason.NONE)] = Reason.WEAK
    priority = np.empty(len(pairs), np.int32)
    priority[np.argsort(-(merit + pairs.keyed), kind="stable")] = np.arange(len(pairs))
    if not spec.dedupe:
        rivalled = _rivalled(
            score + TOP_SCORE * (pairs.keyed + (forced == Zone.MATCH)), record, pairs.row_a, spec.one_to_one
        )
        reason[rivalled] = Reason.RIVAL

    order = np.argsort(pairs.row_b.astype(np.int64) << 32 | priority)
    starts = group_starts(pairs.row_b[order])
    place = np.arange(len(pairs)) - np.repeat(starts, np.diff(starts, append=len(pairs)))
    arrays = (priority, score, probability, reason, pairs.keyed, forced, pairs.similarity, pairs.commonness)
    candidates = Candidates(
        pairs.row_a[order], pairs.row_b[order], place.astype(np.int16), *(a[order] for a in arrays)
    )

    cutoffs = PAPER_CUTOFFS
    if modelled:
        best = np.sort(order[starts])
        cutoffs = starting_cutoffs(
            score[best], probability[best], reason[best] != Reason.NONE, counts[1], plan.floor
        )
    return Ranked(
        candidates, None if effects is None else effects[order], weights, with_given_cutoffs(spec, cutoffs)
    )


def weighted_score(dice: Array, weights: Weights) -> Array:
    """What `Weights` describes, from the parts' Dices."""
    total, present = np.zeros(len(dice), np.int32), np.zeros(len(dice), np.int32)
    for part, weight in enumerate(weights.weights):
        total += weight * np.maximum(dice[:, part], 0)
        present += weight * (dice[:, part] >= 0)
    return (total // np.maximum(present, max(weights.least, 1))).astype(np.int16)


def _number(ties: Array, rows: Array) -> Array:
    """Each pair's B record, numbered in the order of the ties."""
    distinct, first, which = np.unique(rows, return_index=True, return_inverse=True)
    number = np.empty(len(distinct), np.int64)
    number[np.argsort(ties[first], kind="stable")] = np.arange(len(distinct))
    return number[which]


def _order_by(record: Array, ties: Array) -> Array:
    return np.lexsort((ties, record))


def _best_of(values: Array, group: Array) -> Array:
    """For each pair, the largest value in its group."""
    best = np.zeros(group.max(initial=0) + 1, values.dtype)
    np.maximum.at(best, group, values)
    return best[group]


def _rivalled(score: Array, record: Array, row_a: Array, one_to_one: bool) -> Array:
    """Whether another pair that wants one of the same records scores as well."""
    rivalled = np.zeros(len(score), bool)
    for group in [record, *([np.unique(row_a, return_inverse=True)[1]] if one_to_one else [])]:
        top = score == _best_of(score, group)
        rivalled |= ~top | (np.bincount(group, top)[group] > 1)
    return rivalled
