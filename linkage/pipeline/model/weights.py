"""Estimates the `weighted` method's weights and starting cutoffs, without labels."""

import numpy as np

from linkage.pipeline.shared.results import Array
from linkage.pipeline.spec import TOP_SCORE

_FITTED_PAIRS = 15_000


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
