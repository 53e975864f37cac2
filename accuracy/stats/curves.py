"""ROC and precision-recall curves of the score, over each record's standing candidate."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import auc, average_precision_score, precision_recall_curve, roc_curve

from accuracy.stats.frame import Flags, Indices
from accuracy.stats.intervals import Floats

MOST_POINTS = 400


@dataclass(frozen=True)
class Curves:
    cutoff: list[int]  # falling
    true_rate: list[float]
    false_rate: list[float]
    precision: list[float]
    auc: float
    average_precision: float
    youden: int
    best_f1: int


def curves(score: Indices, true: Flags, weight: Floats) -> Curves | None:
    """None unless both true and false pairs have weight."""
    score, true, weight = score[weight > 0], true[weight > 0], weight[weight > 0]
    if true.all() or not true.any():
        return None
    false_rate, true_rate, cutoff = roc_curve(true, score, sample_weight=weight, drop_intermediate=False)
    area = auc(false_rate, true_rate)
    false_rate, true_rate, cutoff = false_rate[1:], true_rate[1:], cutoff[1:].astype(int)
    precision = precision_recall_curve(true, score, sample_weight=weight)[0][-2::-1]
    f1 = 2 * precision * true_rate / np.maximum(precision + true_rate, 1e-12)
    kept = np.unique(np.linspace(0, len(cutoff) - 1, MOST_POINTS).round().astype(int))
    return Curves(
        cutoff[kept].tolist(),
        true_rate[kept].tolist(),
        false_rate[kept].tolist(),
        precision[kept].tolist(),
        auc=float(area),
        average_precision=float(average_precision_score(true, score, sample_weight=weight)),
        youden=int(cutoff[np.argmax(true_rate - false_rate)]),
        best_f1=int(cutoff[np.argmax(f1)]),
    )
