"""Fits the match model's classes to a run's candidates, without labels (docs/method.md).

A B record is one of its candidates, or a relative of one, or a stranger to them all.
Those explanations compete, and expectation-maximisation learns how often each holds and what it looks
like. Households are also learnt from the runners-up of records whose partner is found: with the partner
set aside, such a record is exactly what a person missing from A looks like.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from compute.jit import frozen, kernel
from linkage.pipeline.decide.assign import group_numbers, group_starts
from linkage.pipeline.examine.evidence import EXACT
from linkage.pipeline.model.priors import HOUSEHOLD, PARENT, PEOPLE, RELATIVES, Classes
from linkage.pipeline.shared.results import Array

_ROUNDS, _MOST_RECORDS = 12, 12_000
_PRIOR_PAIRS, _PRIOR_RECORDS = 30, 2
_PLAUSIBLE = 1e-3
_MOST_UNLIKE, _MOST_LEANING, _MOST_TWINS = 0.2, 8, 0.1


class Evidence(NamedTuple):
    """`leader` is, for each pair, the likeliest pair of the same B record.

    A relative is judged only on what the leader has to show. Otherwise a sibling would outweigh the
    person's own record whenever that record lacks the mother's name.
    """

    levels: Array
    ratios: Array
    leader: Array


def plausible(prior: Classes, levels: Array, ratios: Array, population: float) -> tuple[Array, Array]:
    """Which pairs any class could explain, and how like one person each is."""
    fits = _likelihoods(prior.rates, prior.chance, _evidence(levels, ratios, np.arange(len(levels))))
    return across(fits) > _PLAUSIBLE * population, across(fits[:, PEOPLE])


def across(weights: Array) -> Array:
    """Row sums. Quicker than `sum` on narrow rows and, unlike BLAS, the same on any number of threads."""
    return np.einsum("nk->n", weights)


def fit(
    prior: Classes,
    strangers: Array,
    levels: Array,
    ratios: Array,
    record: Array,
    count_b: int,
    population: float,
) -> tuple[Classes, Array]:
    """The fitted classes, and each (pair, class)'s weight, where "a stranger" weighs `shares[-1]`.

    `record` numbers each pair's B record, rising, in an order that is random. `population` is the number
    of A records that a B record could be, and `strangers` is `Strangers.shares`.
    """
    likely, same = plausible(prior, levels, ratios, population)
    used = np.flatnonzero(likely)
    starts = group_starts(record[used])
    used = used[: starts[_MOST_RECORDS]] if len(starts) > _MOST_RECORDS else used
    idle = (count_b - len(starts)) * min(1, _MOST_RECORDS / max(len(starts), 1))
    group = group_numbers(record[used])
    sample = _evidence(levels[used], ratios[used], _leaders(same[used], group)[group])

    classes, rival_shares = prior, prior.shares.copy()
    rival_shares[:-1][PEOPLE] *= 0.02
    for _ in range(_ROUNDS if len(used) else 0):
        fits = _likelihoods(classes.rates, classes.chance, sample) / population
        posterior, stranger = _explain(fits, classes.shares, group)
        match = across(posterior[:, PEOPLE])
        found = np.bincount(group, match) ** 4  # Only a record whose partner is sure should count.
        fits[_leaders(match, group)] = 0
        rivals, alone = _explain(fits, rival_shares, group)
        rivals *= found[group, None]

        counts = np.append(posterior.sum(axis=0), stranger.sum() + idle) + _PRIOR_RECORDS * prior.shares
        rival_counts = np.append(rivals.sum(axis=0), (alone * found).sum())
        rival_shares = _normal(rival_counts + _PRIOR_RECORDS * rival_shares)
        rivals[:, PEOPLE] = 0
        seen, runners_up = (
            _tally(classes.rates, classes.chance, sample, w) for w in (posterior + rivals, rivals)
        )
        rates, chance = _updated(
            prior, strangers, seen, runners_up[:, HOUSEHOLD], rival_counts[:-1][PEOPLE].sum()
        )
        classes = replace(prior, rates=rates, chance=chance, shares=_shares(counts, rival_counts))

    odds = _likelihoods(
        classes.rates, classes.chance, _evidence(levels, ratios, _leaders(same, record)[record])
    )
    odds *= classes.shares[:-1] / population
    return classes, odds


def _evidence(levels: Array, ratios: Array, leader: Array) -> Evidence:
    return Evidence(frozen(levels), frozen(ratios), frozen(leader, np.int64))


def _shares(counts: Array, rival_counts: Array) -> Array:
    """People missing from A have relatives there not much more often than those who are in it."""
    shares = _normal(counts)
    # Duplicates in A with a wrong date pass for parents among the runners-up.
    doubtful = np.array([_MOST_UNLIKE * rival_counts[:-1][PEOPLE].sum(), 0])
    most = 2 * (np.maximum(rival_counts[:-1][RELATIVES] - doubtful, 0) + 3) / (rival_counts[-3:].sum() + 3)
    shares[:-1][RELATIVES] = np.minimum(shares[:-1][RELATIVES], most * shares[-3:].sum())
    shares[-1] = 1 - shares[:-1].sum()
    return shares


def _updated(
    prior: Classes, strangers: Array, seen: Array, runners_up: Array, duplicates: float
) -> tuple[Array, Array]:
    """The maximisation step for rates and chance, within bounds that keep each class what its name says.

    Unbounded, "the same person" drifts to siblings when few records have a partner, and "household"
    drifts to the same person when A holds people more than once.
    """
    pseudo = _PRIOR_PAIRS * np.array([prior.rates, prior.chance * strangers])
    rates, chance = seen + pseudo
    shared = rates.sum(axis=2) / (rates + chance).sum(axis=2)
    # Twins look like one person whose given name was recorded wrongly, and namesakes like one whose date
    # was. So more than a few are believed only among runners-up, beyond what duplicates in A explain.
    twins, others = (runners_up + pseudo[:, HOUSEHOLD]).sum(axis=2)
    twins = np.maximum(twins - _MOST_UNLIKE * duplicates, 0)
    few = np.minimum(shared[HOUSEHOLD], _MOST_TWINS * others / (others + duplicates))
    shared[HOUSEHOLD] = np.where(prior.personal, np.maximum(few, twins / (twins + others)), shared[HOUSEHOLD])
    rates, chance = _normal(rates), _normal(chance)

    excess = np.maximum((rates[PEOPLE] * prior.telling).sum(axis=2, keepdims=True) / _MOST_UNLIKE, 1)
    rates[PEOPLE] /= np.where(prior.telling, excess, 1)
    rates[PEOPLE, :, EXACT] += 1 - rates[PEOPLE].sum(axis=2)
    # Relatives who are candidates at all are the likelier to share a given name or a birth year.
    leaning = np.minimum(chance[HOUSEHOLD] / np.maximum(strangers, 1e-12), _MOST_LEANING)
    chance = (1 - shared[..., None]).repeat(rates.shape[2], 2)
    chance[HOUSEHOLD, prior.personal] *= leaning[prior.personal]
    return rates * shared[..., None], chance


def _normal(counts: Array) -> Array:
    return counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1e-12)


def _explain(fits: Array, shares: Array, group: Array) -> tuple[Array, Array]:
    """The chance of each (pair, class), and for each record that it is a stranger to all its candidates."""
    total = np.bincount(group, np.einsum("nk,k", fits, shares[:-1])) + shares[-1]
    return fits * shares[:-1] / total[group, None], shares[-1] / total


@kernel
def _leaders(values: Array, group: Array) -> Array:
    """Where each group has its first largest value."""
    leaders = np.full(group[-1] + 1 if len(group) else 0, -1)
    for pair in range(len(values)):
        if leaders[group[pair]] < 0 or values[pair] > values[leaders[group[pair]]]:
            leaders[group[pair]] = pair
    return leaders


@kernel
def _likelihoods(rates: Array, chance: Array, evidence: Evidence) -> Array:
    levels, ratios = evidence.levels, evidence.ratios
    found = np.empty((len(levels), len(rates)))
    for pair in range(len(levels)):
        for kind in range(len(rates)):
            product, shown = 1.0, evidence.leader[pair] if kind >= len(rates) + PARENT else pair
            for place in range(levels.shape[1]):
                level = levels[pair, place]
                ratio = rates[kind, place, level] * ratios[pair, place] + chance[kind, place, level]
                product *= ratio if (level != 0) & (levels[shown, place] != 0) else 1.0
            found[pair, kind] = product
    return found


@kernel
def _tally(rates: Array, chance: Array, evidence: Evidence, weights: Array) -> Array:
    """[2, classes, comparisons, levels]: the weight that falls to `rates`, and to `chance`."""
    levels, counts = evidence.levels, np.zeros((2, *rates.shape))
    for pair in range(len(levels)):
        for kind in range(len(rates)):
            weight = weights[pair, kind]
            for place in range(levels.shape[1] if weight > 1e-4 else 0):
                level = levels[pair, place]
                if level:
                    alike = rates[kind, place, level] * evidence.ratios[pair, place]
                    share = alike / (alike + chance[kind, place, level])
                    counts[0, kind, place, level] += weight * share
                    counts[1, kind, place, level] += weight * (1 - share)
    return counts
