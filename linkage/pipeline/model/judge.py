"""Fits the match model to a run, and gives each candidate a probability and what each trait added to it."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from linkage.pipeline.examine.examiner import Examined
from linkage.pipeline.kinds import traits_of
from linkage.pipeline.kinds.kind import MISSING, Trait
from linkage.pipeline.model.classes import PEOPLE, RELATIVES, Model
from linkage.pipeline.model.mixture import Evidence, across, explain, fits, rounds
from linkage.pipeline.shared.groups import group_numbers, group_starts, leaders
from linkage.pipeline.shared.results import Array
from linkage.pipeline.spec import Spec

ROUNDS, MOST_RECORDS = 12, 12_000  # of expectation-maximisation
PLAUSIBLE = 1e-4  # the odds below which a pair is plainly of strangers
_SUREST = 1e9  # odds beyond this would lose their differences to rounding
_MATCHING_ROUNDS = 8


@dataclass(frozen=True)
class Judged:
    model: Model
    probability: Array  # that this is the person, and, between two files, that no likelier candidate is
    odds: Array  # orders the pairs that are all but sure
    related: Array  # the chance that the two are relatives
    effects: Array  # float16[pairs, traits]: log-odds


def plausible(model: Model, pairs: Examined) -> Array:
    """Which pairs could be one person, or relatives."""
    return across(fits(model, pairs.levels, pairs.ratios)) > PLAUSIBLE


def judge(spec: Spec, prior: Model, pairs: Examined, count_b: int) -> Judged:
    """The pairs are in the order of their B records, which is random."""
    model, record = fit(prior, pairs, count_b), group_numbers(pairs.row_b)
    found = explain(model, Evidence(pairs.levels, pairs.ratios, record))
    probability = np.minimum(across(found.classes[:, PEOPLE]), 1)
    if spec.one_to_one:
        free = max(1 - model.present * count_b / model.population, 0.05)
        probability = _one_to_one(
            found.odds * model.present / (1 - model.present) / free, pairs.row_a, record
        )
    elif not spec.dedupe:
        best = leaders(found.odds, record)
        likeliest = probability[best]
        probability = np.minimum(probability, 1 - likeliest[record])
        probability[best] = likeliest
    effects = _effects(traits_of(spec), model, pairs)
    return Judged(model, probability, found.odds, across(found.classes[:, RELATIVES]), effects)


def fit(prior: Model, pairs: Examined, count_b: int) -> Model:
    used = np.flatnonzero(plausible(prior, pairs))
    starts = group_starts(pairs.row_b[used])
    used = used[: starts[MOST_RECORDS]] if len(starts) > MOST_RECORDS else used
    idle = (count_b - len(starts)) * min(1, MOST_RECORDS / max(len(starts), 1))
    evidence = Evidence(pairs.levels[used], pairs.ratios[used], group_numbers(pairs.row_b[used]), idle)
    return next(islice(rounds(prior, evidence), ROUNDS, None))[0]


def _one_to_one(odds: Array, row_a: Array, record: Array) -> Array:
    """Marginals when an A record takes one partner too, by belief propagation (Williams and Lau, 2014)."""
    odds = odds / np.maximum(np.bincount(record, odds) / _SUREST, 1)[record]
    slot, free = np.unique(row_a, return_inverse=True)[1], np.ones(len(odds))
    for _ in range(_MATCHING_ROUNDS):
        claim = odds / (1 + np.maximum(np.bincount(record, odds * free)[record] - odds * free, 0))
        free = 1 / (1 + np.maximum(np.bincount(slot, claim)[slot] - claim, 0))
    return odds * free / (1 + np.bincount(record, odds * free)[record])


def _effects(traits: tuple[Trait, ...], model: Model, pairs: Examined) -> Array:
    rates = np.average(model.alike[..., PEOPLE], 2, model.shares[PEOPLE]).astype(np.float32)
    rates[:, MISSING] = 1
    effects = np.empty((len(pairs), len(traits)), np.float16)
    for number, trait in enumerate(traits):
        product = np.ones(len(pairs), np.float32)
        for place in range(trait.aspect, trait.aspect + len(trait.kind.aspects)):
            product *= rates[place].take(pairs.levels[:, place]) * pairs.ratios[:, place]
        effects[:, number] = np.log(product)
    return effects
