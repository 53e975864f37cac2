"""How often independent reviewers give the same answer."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

import numpy as np

from linkage.models import Run
from linkage.pipeline.shared.results import Array
from linkage.services import outcome
from review.queue.answers import gist, reviews_of
from review.verdicts import Label
from review.verdicts.places import places_of, queue_of


@dataclass(frozen=True)
class Agreement:
    pairs: int  # records with two reviews or more
    share: float | None  # the mean, over those pairs, of the share of two of their reviews that agree
    kappa: float | None  # None when every review gave one answer, so that chance explains it all
    method: Literal["cohen", "fleiss"]


def agreement(run: Run) -> Agreement:
    """Of first answers: none, unsure, the run's first candidate, its second, and so on."""
    queue = queue_of(run)
    reviews = [review for review in reviews_of(queue) if review.first]
    counts = Counter(review.case for review in reviews)
    matches = queue.sources.pairs.filter(marks__label=Label.MATCH).values_list("pk", "record_a", "record_b")
    pairs, *records = np.array(matches, np.int64).reshape(-1, 3).T
    candidates = outcome.stored(run).candidates
    index = candidates.find(*places_of(queue).rows(*records))
    ranks = np.where(index >= 0, np.append(candidates.rank, 0)[index], -pairs)
    rank_of = dict(zip(pairs.tolist(), ranks.tolist(), strict=True))
    votes = []
    for review in reviews:
        if counts[review.case] > 1:
            label, pair = gist(review.first)
            votes.append((review.case, review.user, f"{label} {rank_of.get(pair)}"))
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
