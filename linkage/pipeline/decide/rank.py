"""Scores and ranks each B record's candidates, marks the doubtful ones, and sets the starting cutoffs."""

from dataclasses import dataclass

import numpy as np

from compute import Weights
from compute.pairs import weighted_scores
from linkage.pipeline.decide.cutoffs import SURE, starting_cutoffs
from linkage.pipeline.decide.rules import ruled_zones
from linkage.pipeline.errors import Message
from linkage.pipeline.examine.examiner import Examined
from linkage.pipeline.kinds import on_key_alone, own_name
from linkage.pipeline.kinds.kind import MISSING
from linkage.pipeline.model.classes import Model
from linkage.pipeline.model.judge import judge, rule_strengths
from linkage.pipeline.model.weights import fit_weights
from linkage.pipeline.plan.plan import PAPER_CUTOFFS, SMALL_FLOOR, Plan, with_given_cutoffs
from linkage.pipeline.plan.study import Study
from linkage.pipeline.plan.weights import as_weights
from linkage.pipeline.shared.groups import best_of, group_numbers, group_places, group_starts, leaders
from linkage.pipeline.shared.results import UNFORCED, Array, Candidates, Reason, Zone
from linkage.pipeline.spec import TOP_SCORE, Cutoffs, Method, Spec


@dataclass(frozen=True)
class Ranked:
    candidates: Candidates
    effects: Array | None  # the model's, for each candidate
    weights: Weights
    cutoffs: Cutoffs
    rescued: Array  # for each candidate: blocking did not offer it
    blocks: Array  # for each candidate: the blocking keys that it shares
    copies: Array | None  # for each candidate: its record's best is another record of the same person
    rules: list[tuple[Message, float]]  # what cannot be, and how strongly it counted


def rank(plan: Plan, studied: Study, pairs: Examined, prior: Model | None) -> Ranked:
    spec = plan.spec
    # Sums of floats depend on their order, so the order must not depend on the files'.
    pairs = pairs.take(_fixed_order(pairs))
    record = group_numbers(pairs.row_b)
    weights, reason = plan.scoring, np.zeros(len(pairs), np.int8)
    probability, effects = np.full(len(pairs), np.nan), None
    vetoed, same, rules = pairs.doubts == Reason.VETOED, np.zeros(len(pairs)), []
    pairs.levels[vetoed], pairs.ratios[vetoed] = MISSING, 1

    if prior:
        judged = judge(spec, prior, pairs, studied.people_b)
        probability, same, effects = judged.probability * ~vetoed, judged.same, judged.effects
        leading = leaders(judged.odds, record)[judged.first]
        rules = rule_strengths(studied.traits, judged.model, pairs.levels)
        start = np.array(plan.weights, float)
        weights = as_weights(studied, fit_weights(start, pairs.dice[leading], probability[leading]))
        pairs.doubts[judged.died_before] = np.maximum(pairs.doubts[judged.died_before], Reason.IMPOSSIBLE)
        reason = doubted(probability, judged.related, pairs.doubts)
    score, forced = scored(spec, pairs, weights if prior else None)
    merit = probability + 1e-12 * np.log(judged.odds) if prior else plain_merit(score, forced)
    merit[vetoed] = -1
    # A shared key settles a pair, unless the fields deny it outright or several A records have the key.
    trusted = pairs.keyed & (score >= SMALL_FLOOR) & (np.bincount(record, pairs.keyed)[record] == 1)
    reason = settled(reason, pairs.doubts, pairs.keyed & (score < SMALL_FLOOR), trusted)
    priority = np.empty(len(pairs), np.int32)
    priority[np.argsort(-(merit + pairs.keyed), kind="stable")] = np.arange(len(pairs))
    standing = score * ~vetoed + TOP_SCORE * (pairs.keyed + (forced == Zone.MATCH))
    rivalled = _rivalled(standing, record, pairs.row_a, spec.one_to_one)
    reason[rivalled & (reason < Reason.IMPOSSIBLE)] = Reason.RIVAL

    order = np.argsort(pairs.row_b.astype(np.int64) << 32 | priority)
    starts = group_starts(pairs.row_b[order])
    place = group_places(pairs.row_b[order])
    arrays = (priority, score, probability, reason, pairs.keyed, forced, pairs.similarity, pairs.commonness)
    candidates = Candidates(
        pairs.row_a[order], pairs.row_b[order], place.astype(np.int16), *(a[order] for a in arrays)
    )

    cutoffs = PAPER_CUTOFFS
    if prior:
        best = np.sort(order[starts])[judged.first]
        demoted = reason[best] != Reason.NONE
        cutoffs = starting_cutoffs(score[best], probability[best], demoted, judged.people, plan.floor)
    head = np.repeat(order[starts], np.diff(starts, append=len(pairs)))
    copies = (np.minimum(same[order], same[head]) >= SURE) | (pairs.content_a[order] == pairs.content_a[head])
    # Without a given name or a key, nothing tells a second record of someone from their twin's.
    named = pairs.keyed | (pairs.dice[:, 0] >= 0 if own_name(studied.traits) else False)
    copies &= (order != head) & (reason[order] < Reason.IMPOSSIBLE) & named[order] & named[head]
    effects = None if effects is None else effects[order]
    cutoffs = with_given_cutoffs(spec, cutoffs)
    return Ranked(
        candidates, effects, weights, cutoffs, pairs.rescued[order], pairs.blocks[order], copies, rules
    )


def scored(spec: Spec, pairs: Examined, weights: Weights | None) -> tuple[Array, Array]:
    """Each pair's score, and the zone that the rules or a veto force on it. No weights without a model."""
    whole = pairs.whole if not on_key_alone(spec) else np.full(len(pairs), TOP_SCORE, np.int16)
    forced = np.full(len(pairs), UNFORCED, np.int8)
    if spec.method is Method.RULES:
        forced = ruled_zones(spec, pairs.similarity)
    forced[pairs.doubts == Reason.VETOED] = Zone.NON_MATCH
    return weighted_scores(pairs.dice, weights) if weights else whole, forced


def plain_merit(score: Array, forced: Array) -> Array:
    """From 0 to 1, in place of a model's probability."""
    return np.where(forced == UNFORCED, Zone.DUBIOUS, forced) / 3 + score / (3 * TOP_SCORE + 1)


def doubted(probability: Array, related: Array, doubts: Array) -> Array:
    """The model's reasons."""
    kin = (probability < SURE) & (related > (1 - probability) / 2)
    kin |= (doubts == Reason.RELATIVE) & (probability + related > 0.5)
    return np.select([kin, probability < SURE], [Reason.RELATIVE, Reason.WEAK]).astype(np.int8)


def settled(reason: Array, doubts: Array, denied: Array, trusted: Array) -> Array:
    """With what cannot be, and the shared key, which is `trusted` or else `denied` by the fields."""
    reason = np.where(doubts >= Reason.IMPOSSIBLE, doubts, reason)
    reason[denied & (reason == Reason.NONE)], reason[trusted] = Reason.WEAK, Reason.NONE
    return reason


def _fixed_order(pairs: Examined) -> Array:
    """By B record and then by A record, each in the order of their ties."""
    order = np.argsort(pairs.row_b.astype(np.int64) << 32 | pairs.tie_a >> 31)
    starts = group_starts(pairs.row_b[order])
    sizes = np.diff(starts, append=len(order))
    turn = np.argsort(pairs.tie_b[order[starts]], kind="stable")
    moved = starts[turn] - (np.cumsum(sizes[turn]) - sizes[turn])
    return order[np.arange(len(order)) + np.repeat(moved, sizes[turn])]


def _rivalled(score: Array, record: Array, row_a: Array, one_to_one: bool) -> Array:
    """Whether another pair that wants one of the same records scores as well."""
    rivalled = np.zeros(len(score), bool)
    for group in [record, *([np.unique(row_a, return_inverse=True)[1]] if one_to_one else [])]:
        top = score == best_of(score, group)
        rivalled |= ~top | (np.bincount(group, top)[group] > 1)
    return rivalled
