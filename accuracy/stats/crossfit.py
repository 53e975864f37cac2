"""Retrains the match model so that the sample can still judge it."""

import numpy as np
from linkage.pipeline.retrain import retrain

from linkage.pipeline.results import Array, Labels
from linkage.pipeline.store import StoredRun

FOLDS = 5


def cross_fitted(run: StoredRun, labels: Labels) -> Array | None:
    """A probability for each candidate, or None where the run has no model or nothing is labelled.

    A labelled record gets its probabilities from a model trained without it. Its link is a person's
    decision either way, so this changes no link: it only tells what the model would have done unaided.
    """
    if not len(labels) or np.isnan(run.candidates.probability).all():
        return None
    probability = np.array(retrain(run, labels))
    records, place = np.unique(labels.row_b, return_inverse=True)
    fold = np.random.default_rng(0).permutation(len(records)) % FOLDS
    for held_out in range(min(FOLDS, len(records))):
        pairs = np.isin(run.candidates.row_b, records[fold == held_out])
        probability[pairs] = retrain(run, labels.take(np.flatnonzero(fold[place] != held_out)))[pairs]
    return probability
