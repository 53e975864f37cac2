"""Fits the match model's classes to a run's candidates, without labels (docs/method.md).

A B record is one of its candidates, or a member of a candidate's household, or a stranger to them all.
Those explanations compete, and expectation-maximisation learns how often each holds and what it looks
like. Households are learnt apart, from the runners-up of records whose partner is found: with the
partner set aside, such a record is exactly what a person missing from A looks like.
"""

from dataclasses import dataclass, replace

import numpy as np

from compute.jit import frozen, kernel
from linkage.pipeline.assign import group_starts
from linkage.pipeline.priors import Classes
from linkage.pipeline.results import Array

_ROUNDS, _MOST_RECORDS = 15, 12_000
_PRIOR_PAIRS, _PRIOR_RECORDS = 30, 2
PLAUSIBLE = 1e-3


@dataclass(frozen=True)
class Mixture:
    classes: Classes
    shares: Array  # of B records: in each class, and last the strangers

    def odds(self, levels: Array, ratios: Array, population: float) -> Array:
        """[pairs, classes]: each explanation's weight, where "a stranger" weighs `shares[-1]`."""
        return likelihoods(self.classes, levels, ratios) * (self.shares[:-1] / population)  # type: ignore[no-any-return]


def likelihoods(classes: Classes, levels: Array, ratios: Array) -> Array:
    return _likelihoods(classes.rates, classes.chance, frozen(levels), frozen(ratios))  # type: ignore[no-any-return]


def fit(
    prior: Classes,
    strangers: Array,
    levels: Array,
    ratios: Array,
    record: Array,
    count_b: int,
    population: float,
    households: bool,
) -> Mixture:
    """`record` numbers each pair's B record, rising, in an order that is random. `population` is the
    number of A records that a B record could be, and `strangers` is `Strangers.shares`."""
    plausible = np.flatnonzero(likelihoods(prior, levels, ratios).max(axis=1) > PLAUSIBLE * population)
    starts = group_starts(record[plausible])
    used = plausible[: starts[_MOST_RECORDS]] if len(starts) > _MOST_RECORDS else plausible
    idle = (count_b - len(starts)) * min(1, _MOST_RECORDS / max(len(starts), 1))
    levels, ratios, starts = frozen(levels[used]), frozen(ratios[used]), starts[:_MOST_RECORDS]
    group = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(used)))

    people = len(prior.rates) - 1
    usual = np.array([0.3, 0.1, 0.03][:people] + [0.1 * households, 0.5])
    classes, shares, rival_shares = prior, usual, usual * np.array([0.02] * people + [1, 1])
    for _ in range(_ROUNDS if len(used) else 0):
        fits = likelihoods(classes, levels, ratios) / population
        posterior, stranger = _explain(fits, shares, group)
        same = posterior[:, :people].sum(axis=1)
        partner = same > 0.5
        found = np.bincount(group, same * partner)
        rivals, alone = _explain(fits * ~partner[:, None], rival_shares, group)
        rivals *= found[group, None]

        shares = _normal(np.append(posterior.sum(axis=0), stranger.sum() + idle) + _PRIOR_RECORDS * usual)
        rival_shares = _normal(np.append(rivals.sum(axis=0), alone @ found) + _PRIOR_RECORDS * rival_shares)
        posterior[:, people] = rivals[:, people]
        rates, chance = _tally(classes.rates, classes.chance, levels, ratios, posterior)
        rates, chance = rates + _PRIOR_PAIRS * prior.rates, chance + _PRIOR_PAIRS * prior.chance * strangers
        total = (rates + chance).sum(axis=2, keepdims=True)
        # Relatives who are candidates at all are the likelier to share a name or a birth year.
        by_level = chance / np.maximum(strangers, 1e-12)
        chance = np.where(prior.personal[:, None], by_level, chance.sum(axis=2, keepdims=True))
        classes = replace(prior, rates=rates / total, chance=chance / total)
    return Mixture(classes, shares)


def _normal(counts: Array) -> Array:
    return counts / counts.sum()  # type: ignore[no-any-return]


def _explain(fits: Array, shares: Array, group: Array) -> tuple[Array, Array]:
    """The chance of each (pair, class), and for each record that it is a stranger to all its candidates."""
    weights = fits * shares[:-1]
    total = np.bincount(group, weights @ np.ones(weights.shape[1])) + shares[-1]
    return weights / total[group, None], shares[-1] / total


@kernel
def _likelihoods(rates: Array, chance: Array, levels: Array, ratios: Array) -> Array:
    found = np.empty((len(levels), len(rates)))
    for pair in range(len(levels)):
        for kind in range(len(rates)):
            product = 1.0
            for place in range(levels.shape[1]):
                level = levels[pair, place]
                ratio = rates[kind, place, level] * ratios[pair, place] + chance[kind, place, level]
                product *= ratio if level else 1.0
            found[pair, kind] = product
    return found


@kernel
def _tally(rates: Array, chance: Array, levels: Array, ratios: Array, weights: Array) -> tuple[Array, Array]:
    at_level, by_chance = np.zeros(rates.shape), np.zeros(chance.shape)
    for pair in range(len(levels)):
        for kind in range(len(rates)):
            weight = weights[pair, kind]
            for place in range(levels.shape[1] if weight > 1e-4 else 0):
                level = levels[pair, place]
                if level:
                    alike = rates[kind, place, level] * ratios[pair, place]
                    share = alike / (alike + chance[kind, place, level])
                    at_level[kind, place, level] += weight * share
                    by_chance[kind, place, level] += weight * (1 - share)
    return at_level, by_chance
