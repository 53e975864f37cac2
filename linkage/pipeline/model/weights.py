"""Fits the `weighted` method's weights to the match model, so that one score can stand for its odds."""

import numpy as np

from linkage.pipeline.shared.results import Array
from linkage.pipeline.spec import TOP_SCORE

FITTED_PAIRS = 15_000
DOUBTFUL = 7  # log-odds: one in a thousand
PLAIN_PAIR = 0.02  # what a pair beyond that counts for, since no cutoff will come near it
ANCHOR_PAIRS = 3  # what the starting weights count for
_NEUTRAL = 0.75  # A part that is missing is left out of the score, as if its Dice lay near the cutoffs.


def fit_weights(start: Array, dice: Array, probability: Array) -> Array:
    """Ridge regression of the log-odds on the parts' Dices. No weight falls below a third of its start."""
    dice, chance = dice[:FITTED_PAIRS], np.clip(probability[:FITTED_PAIRS], 1e-9, 1 - 1e-9)
    odds, start = np.log(chance / (1 - chance)), start / start.sum()
    terms = np.column_stack([(dice >= 0) * (dice / TOP_SCORE - _NEUTRAL), np.ones(len(dice))])
    weighed = terms * np.where(np.abs(odds) < DOUBTFUL, 1, PLAIN_PAIR)[:, None]
    # At the start, the doubtful log-odds span a third of the range of scores.
    ridge, prior = np.append(np.full(len(start), ANCHOR_PAIRS), 1e-9), np.append(6 * DOUBTFUL * start, 0)
    # einsum, since BLAS rounds differently with each thread count, and stalls on a busy machine.
    sums = np.einsum("np,n", weighed, odds.clip(-DOUBTFUL, DOUBTFUL)) + ridge * prior
    fitted = np.linalg.solve(np.einsum("np,nq", weighed, terms) + np.diag(ridge), sums)[:-1]
    return np.maximum(fitted / max(fitted.sum(), 1e-9), start / 3)
