"""Estimates the `weighted` method's weights and starting cutoffs, without labels."""

import numpy as np

from compute import Weights
from linkage.pipeline.frequencies import Frequencies
from linkage.pipeline.results import Array
from linkage.pipeline.spec import TOP_SCORE, Cutoffs, Kind
from linkage.pipeline.traits import GIVEN, LAST, Role, Trait

_TOTAL = 1000
_FITTED_PAIRS = 20_000
# Share of the expected links that may fall below the lower cutoff: if the dubious zone stays within
# its share of B, and if it does not.
_MISSED, _MISSED_AT_MOST, _DUBIOUS_SHARE = 0.0005, 0.003, 0.045
SURE = 0.9


def information(traits: tuple[Trait, ...], frequencies: Frequencies) -> Array:
    """Starting weights: the bits that agreement on each part gives, less where a household shares it."""
    weights = []
    for trait in traits:
        slots = [trait.word + GIVEN, trait.word + LAST] if trait.is_name else [trait.word]
        bits = np.clip(-np.log2(frequencies.agreement[slots]), 0.5, 16)
        words = frequencies.lengths[trait.word, 1:] @ np.arange(1, 5) if trait.is_name else 1
        trust = {Role.NAME: [1.5, words], Role.RELATIVE: [0.8, 0.5 * words], Role.DATE: [1.0]}
        weights += list(bits * trust.get(trait.role, 0.7))
    return np.array(weights)


def as_weights(traits: tuple[Trait, ...], weights: Array, present: Array) -> Weights:
    """Put the spec's own weights, in percent, in place, and round. `present` is each part's share of pairs.

    A pair must have half the usual weight present to reach the top score.
    """
    weights = weights / weights.sum() * 100 if len(weights) else weights
    for trait in traits:
        parts = np.arange(trait.part, trait.part + len(trait.parts))
        for field in trait.fields:
            if field.weight is not None:
                own = {Kind.GIVEN_NAME: parts[:1], Kind.MIDDLE_NAME: parts[-1:], Kind.SURNAME: parts[-1:]}
                held = own.get(field.kind, parts)
                weights[held] *= field.weight / weights[held].sum()
    rounded = np.maximum(np.rint(weights / (weights.sum() or 1) * _TOTAL), 1).astype(np.int32)
    swap = (0, 1) if traits and traits[0].role is Role.NAME else None
    return Weights(rounded, int(rounded @ present / 2), swap)


def fit_weights(start: Array, dice: Array, probability: Array) -> Array:
    """Weights under which one cutoff best tells the model's links from the rest.

    A score is above t when the sum of weight * (dice - t) over the parts present is above 0, so this is
    a logistic regression on those terms, with t moving too and the weights held near `start`.
    """
    dice, target = dice[:_FITTED_PAIRS], probability[:_FITTED_PAIRS]
    present, similar = dice >= 0, dice / TOP_SCORE
    prior = np.append(start / start.sum() * 30, 0.75)
    stiffness = np.append(1 / (prior[:-1] / 3) ** 2, 1 / 0.1**2)
    guess = prior.copy()
    for _ in range(10):
        terms = present * (similar - guess[-1])
        fitted = 1 / (1 + np.exp(-terms @ guess[:-1]))
        slopes = np.column_stack([terms, -(present @ guess[:-1])])
        curvature = slopes.T * (fitted * (1 - fitted) + 1e-3) @ slopes + np.diag(stiffness)
        guess += 0.7 * np.linalg.solve(curvature, slopes.T @ (target - fitted) - stiffness * (guess - prior))
        guess = np.clip(guess, prior / 3, np.append(prior[:-1] * 10, 0.95))
    return guess[:-1]  # type: ignore[no-any-return]


def starting_cutoffs(score: Array, probability: Array, demoted: Array, count_b: int, floor: int) -> Cutoffs:
    """From each B record's best candidate. The upper cutoff is where nine pairs in ten become links."""

    def below(weights: Array) -> Array:
        return np.concatenate([[0], np.bincount(score, weights, TOP_SCORE + 1).cumsum()])[:-1]

    steps = np.arange(floor, 9501, 10)
    links, pairs = below(probability)[steps], below(np.ones(len(score)))[steps]
    upper = int(np.argmax((SURE * pairs - links)[::-1]))
    upper = max(int(steps[::-1][upper]), 8000)
    dubious = np.count_nonzero((score < upper) | demoted) - pairs
    lost = links / max(probability.sum(), 1)
    allowed = (lost <= _MISSED) | (
        (lost <= _MISSED_AT_MOST) & (np.roll(dubious, 1) > _DUBIOUS_SHARE * count_b)
    )
    return Cutoffs(min(int(steps[allowed].max(initial=floor)), upper, 8000), upper)
