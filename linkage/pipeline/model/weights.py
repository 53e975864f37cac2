"""Estimates the `weighted` method's weights and starting cutoffs, without labels."""

import numpy as np

from compute import Weights
from linkage.pipeline.shared.frequencies import Frequencies
from linkage.pipeline.shared.results import Array
from linkage.pipeline.spec import TOP_SCORE, Cutoffs, Kind
from linkage.pipeline.traits import GIVEN, LAST, Role, Trait

_TOTAL = 1000
_FITTED_PAIRS = 15_000
# Shares of the expected links: that lie below the lower cutoff when there is room; and that the model
# would have got right but may be given up to keep the dubious zone within its share of B.
_MISSED, _FORGONE, _DUBIOUS_SHARE = 0.0005, 0.003, 0.045
_WORTH_A_LOOK, SURE = 0.002, 0.9
_MIDDLE = 7500  # A few pairs cannot place the cutoffs, so they stay on either side of this.


def information(traits: tuple[Trait, ...], frequencies: Frequencies) -> Array:
    """Starting weights: the bits that agreement on each part gives, less where a household shares it."""
    weights = []
    for trait in traits:
        slots = [trait.word + GIVEN, trait.word + LAST] if trait.is_name else [trait.word]
        bits = np.clip(-np.log2(frequencies.agreement[slots]), 0.5, 16)
        words = frequencies.later_words[trait.word]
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
    return Weights(rounded, int(rounded @ present / 2), swappable(traits))


def swappable(traits: tuple[Trait, ...]) -> tuple[int, int] | None:
    """The parts that are also tried crossed: the person's given name, and the rest of it."""
    return (0, 1) if traits and traits[0].role is Role.NAME else None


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
    # einsum, since BLAS rounds differently with each thread count, and stalls on a busy machine.
    for _ in range(10):
        terms = present * (similar - guess[-1])
        fitted = 1 / (1 + np.exp(-np.einsum("np,p", terms, guess[:-1])))
        slopes = np.column_stack([terms, -np.einsum("np,p", present, guess[:-1])])
        curvature = np.einsum("np,nq", slopes * (fitted * (1 - fitted) + 1e-3)[:, None], slopes) + np.diag(
            stiffness
        )
        guess += 0.7 * np.linalg.solve(
            curvature, np.einsum("np,n", slopes, target - fitted) - stiffness * (guess - prior)
        )
        guess = np.clip(guess, prior / 3, np.append(prior[:-1] * 10, 0.95))
    return guess[:-1]


def starting_cutoffs(score: Array, probability: Array, demoted: Array, count_b: int, floor: int) -> Cutoffs:
    """From each B record's best candidate.

    The upper cutoff is where nine pairs in ten become links, and the lower leaves almost no link below
    it. If that makes the dubious zone too large, the upper gives way, as far as one pair in two, and
    then the lower gives a little.
    """
    steps = np.arange(floor, 9501, 10)

    def below(weights: Array) -> Array:
        return np.concatenate([[0], np.bincount(score, weights, TOP_SCORE + 1).cumsum()])[steps]

    links, pairs, clear = below(probability), below(np.ones(len(score))), below(~demoted)
    gains, expected = below(np.maximum(2 * probability - 1, 0)), max(probability.sum(), 1)
    room = _DUBIOUS_SHARE * count_b
    idle, even, sure = (
        len(steps) - 1 - int(np.argmax((share * pairs - links)[::-1])) for share in (_WORTH_A_LOOK, 0.5, SURE)
    )
    strict = max(_last(links <= _MISSED * expected), idle)
    lenient = max(_last(gains <= _FORGONE * expected), strict)
    not_matched = clear + np.count_nonzero(demoted)
    if not_matched[even] - pairs[lenient] > 2 * room:  # Out of reach: give a link only for many pairs.
        lenient = int(np.clip(np.argmax(_WORTH_A_LOOK * 2 * pairs - gains), strict, lenient))
    upper = np.clip(_last(not_matched - pairs[strict] <= room), even, sure)
    lower = np.clip(np.count_nonzero(not_matched[upper] - pairs > room), strict, lenient)
    return Cutoffs(min(int(steps[min(lower, upper)]), _MIDDLE), max(int(steps[upper]), _MIDDLE))


def _last(holds: Array) -> int:
    """The last step at which a condition holds that, once false, stays false."""
    return int(np.count_nonzero(holds)) - 1
