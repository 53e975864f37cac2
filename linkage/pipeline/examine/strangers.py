"""Completes the evidence with what random pairs of records show."""

from dataclasses import dataclass

import numpy as np

from linkage.pipeline.examine.evidence import (
    EXACT,
    LEVELS,
    MIDDLE_WORDS,
    MISSING,
    NO_MIDDLE,
    first_comparisons,
)
from linkage.pipeline.model.priors import PLACES, STRANGERS_DATES, STRANGERS_OTHERS, table_of
from linkage.pipeline.shared.hashing import hash_rows
from linkage.pipeline.shared.results import Array
from linkage.pipeline.traits import Role, Trait

_PRIOR_PAIRS = 300


@dataclass(frozen=True)
class Strangers:
    shares: Array  # [comparisons, LEVELS]: how random pairs spread over the levels
    level_ratios: Array  # [comparisons, LEVELS]: 1 over the share of strangers at each level, or 1
    implied: list[tuple[int, int, float]]  # (i, j, the chance that strangers who agree on i agree on j)

    def complete(self, levels: Array, ratios: Array) -> None:
        ratios *= self.level_ratios[np.arange(levels.shape[1]), levels]
        for finer, coarser, chance in self.implied:
            both = (levels[:, finer] == EXACT) & (levels[:, coarser] == EXACT)
            ratios[both, coarser] = np.minimum(ratios[both, coarser], 1 / chance)


def study_strangers(traits: tuple[Trait, ...], levels: Array, claimed: Array, words: Array) -> Strangers:
    """`levels` and the `claimed` ratios are of random pairs, and `words` of a sample of one file."""
    # In small files a random pair is now and then one person.
    unrelated = np.log(claimed).sum(axis=1) < np.log(100 * len(levels))
    levels, claimed = levels[unrelated], claimed[unrelated]
    ratios = np.ones((levels.shape[1], LEVELS), np.float32)
    places = []
    for trait, place in zip(traits, first_comparisons(traits), strict=False):
        if trait.is_name:
            for each in range(place, place + 3):
                ratios[each] = 1 / _overstatement(
                    levels[:, each], claimed[:, each], each - place == MIDDLE_WORDS
                )
            continue
        prior = table_of(STRANGERS_DATES if trait.role is Role.DATE else STRANGERS_OTHERS)
        seen = np.bincount(levels[:, place], minlength=LEVELS).astype(float)
        seen[MISSING] = 0
        # A level too rare to show among these pairs is left at its usual share.
        weight = np.maximum(_PRIOR_PAIRS, 1 / np.maximum(prior, 1e-9))
        ratios[place] = np.where(prior > 0, (seen.sum() + weight) / (seen + weight * prior + 1e-9), 1)
        if trait.role in PLACES:
            places.append((place, words[:, trait.word]))
    shares = np.array([np.bincount(column, minlength=LEVELS) + 1.0 for column in levels.T])
    shares[:, MISSING] = 0
    return Strangers(shares / shares.sum(axis=1, keepdims=True), ratios, _implied(places))


def _overstatement(levels: Array, ratios: Array, middle: bool) -> Array:
    """Over strangers, a true ratio averages 1 at each level. This is what the claimed one averages.

    Large ratios are too rare to average well, so they are capped, and a mean below 1 is believed only of
    middle words, which many strangers lack.
    """
    compared = max(int(np.count_nonzero(levels)), 1)
    least = np.full(LEVELS, 0.4 if middle else 1.0)
    least[NO_MIDDLE] = 0.05
    means = np.maximum(np.bincount(levels, np.minimum(ratios, compared / 5), LEVELS) / compared, least)
    means[MISSING] = 1
    return means


def _implied(places: list[tuple[int, Array]]) -> list[tuple[int, int, float]]:
    """Neighbours share a postcode, a town and a state; that is one piece of evidence, not three."""
    places = sorted(places, key=lambda place: _agreeing(place[1]) / (np.count_nonzero(place[1]) + 1) ** 2)
    implied = []
    for number, (finer, one) in enumerate(places):
        for coarser, other in places[number + 1 :]:
            known = np.column_stack([one, other])[(one != 0) & (other != 0)]
            chance = (_agreeing(hash_rows(known)) - 2) / (_agreeing(known[:, 0]) + 10)
            if chance > 0:
                implied.append((finer, coarser, chance))
    return implied


def _agreeing(values: Array) -> float:
    counts = np.unique(values[values != 0], return_counts=True)[1]
    return float((counts * (counts - 1.0)).sum() / 2)
