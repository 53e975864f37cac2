"""How often independent reviewers give the same answer."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from linkage.models import Run
from linkage.pipeline.results import Array
from review.models import Vote
from review.pairs import queue_of


@dataclass(frozen=True)
class Agreement:
    pairs: int  # those with two reviews or more
    share: float | None  # the mean, over those pairs, of the share of two of their reviews that agree
    kappa: float | None  # None when every review gave one answer, so that chance explains it all
    method: Literal["cohen", "fleiss"]


def agreement(run: Run) -> Agreement:
    """The answers are match, non-match, unsure and "a rival"."""
    reviews = Vote.objects.filter(
        pair__files=queue_of(run).files, pair__reviews__gte=2, kind=Vote.Kind.REVIEW, current=True
    )
    votes = [
        (pair, user, label if rival is None else "rival")
        for pair, user, label, rival in reviews.values_list("pair", "user", "label", "rival")
    ]
    return measure(*np.array(votes, str).reshape(-1, 3).T)


def measure(pair: Array, reviewer: Array, answer: Array) -> Agreement:
    """One entry a review. Two reviewers get Cohen's kappa; more get Fleiss's, each pair weighing the same."""
    if not len(pair):
        return Agreement(0, None, None, "cohen")
    by_pair, by_reviewer = _counts(pair, answer), _counts(reviewer, answer)
    reviews = by_pair.sum(axis=1, keepdims=True)
    observed = float((by_pair * (by_pair - 1) / (reviews * (reviews - 1))).sum(axis=1).mean())
    two = len(by_reviewer) == 2
    if two:
        chance = float((by_reviewer / len(by_pair)).prod(axis=0).sum())
    else:
        chance = float(((by_pair / reviews).mean(axis=0) ** 2).sum())
    kappa = (observed - chance) / (1 - chance) if by_pair.shape[1] > 1 else None
    return Agreement(len(by_pair), observed, kappa, "cohen" if two else "fleiss")


def _counts(group: Array, answer: Array) -> Array:
    row, column = (np.unique(values, return_inverse=True)[1] for values in (group, answer))
    counts = np.zeros((row.max() + 1, column.max() + 1))
    np.add.at(counts, (row, column), 1)
    return counts
