"""What a finished run's match model offers: its reasons, and learning from labels."""

import numpy as np

from linkage.pipeline.model.weights import DOUBTFUL
from linkage.pipeline.shared.groups import group_numbers
from linkage.pipeline.shared.results import Array, Labels, Reason
from linkage.pipeline.shared.stored import StoredRun

# The unlabelled model counts for this many labels, so that a handful cannot overturn it.
_ANCHOR_LABELS, _ANCHOR_PAIRS = 300, 3_000


def has_model(run: StoredRun) -> bool:
    return bool(run.summary["model"])


def explain(run: StoredRun, candidate: int) -> dict[str, float]:
    """The log-odds that each trait added to a pair, or took from it. Empty without a model."""
    if not has_model(run):
        return {}
    return dict(zip(run.summary["model"]["traits"], run.array("effects")[candidate].tolist(), strict=True))


def retrain(run: StoredRun, labels: Labels | None) -> Array:
    """Each candidate's probability, corrected by a logistic regression on the labelled pairs."""
    candidates, votes = run.candidates, run.candidates.votes(labels)
    if not has_model(run) or not votes.any():
        return candidates.probability
    from sklearn.linear_model import LogisticRegression  # Slow to import, and most runs have no labels.

    chance = np.clip(candidates.probability, 1e-12, 1 - 1e-12)
    log_odds = np.log(chance / (1 - chance))
    open_to_doubt = np.abs(log_odds) < 2 * DOUBTFUL
    labelled, anchors = (
        np.flatnonzero((votes != 0) & open_to_doubt),
        np.flatnonzero(np.abs(log_odds) < DOUBTFUL),
    )
    if not len(labelled) or not len(anchors):
        return candidates.probability
    labelled, anchors = (index[np.argsort(candidates.priority[index])] for index in (labelled, anchors))
    anchors = anchors[:: len(anchors) // _ANCHOR_PAIRS + 1]

    def features(index: Array) -> Array:
        # Scaled so that the penalty holds back the corrections, and not the model's own log-odds.
        related = candidates.reason[index] == Reason.RELATIVE
        return np.column_stack([10 * log_odds[index], run.array("effects")[index] / 10, related / 2])

    rows = features(np.concatenate([labelled, anchors, anchors]))
    outcomes = np.concatenate([votes[labelled] > 0, np.ones(len(anchors)), np.zeros(len(anchors))])
    soft = np.concatenate([chance[anchors], 1 - chance[anchors]]) * _ANCHOR_LABELS / len(anchors)
    regression = LogisticRegression(solver="newton-cholesky")
    regression.fit(rows, outcomes, sample_weight=np.concatenate([np.ones(len(labelled)), soft]))
    probability = np.array(candidates.probability)
    probability[open_to_doubt] = regression.predict_proba(features(np.flatnonzero(open_to_doubt)))[:, 1]
    if run.spec.dedupe:
        return probability
    record = group_numbers(candidates.row_b)
    return probability / np.maximum(np.bincount(record, probability), 1)[record]
