"""How many people have each pattern of records over the sources, and so the prior odds of a join.

A pattern says how many records each source holds of a person. If a pattern is expected `n(p)` times, two
groups are one person at the odds `n(both) / (n(one) * n(other))`, times the ways to deal the records out. So
a source that holds each person once keeps its records apart, and one that holds everyone draws them in.
"""

from dataclasses import dataclass

import numpy as np

from compute.jit import frozen, kernel
from linkage.pipeline.shared.hashing import Counts, count, count_of, mix
from linkage.pipeline.shared.results import Array

MANY = 3  # records of one source; more make the same pattern
UNSEEN = 0.25  # people that no source holds, for each that one does; so no source is taken to hold everyone
IMAGINED = 2  # sampled people. A pattern that is rarer than this is taken to follow the sources' own rates.


@dataclass(frozen=True)
class Patterns:
    people: float
    once: Array  # bool, by source: the spec says that it holds no person twice
    seen: Counts | None = None  # by pattern; without it, any two records are one person at 1 in `people`
    shares: Array | None = None  # [sources, MANY + 1]: of people, by how many records they have there
    further: Array | None = None  # by source: the chance that someone with MANY or more has yet another
    imagined: float = 0  # IMAGINED, in people

    def fitted(self, tallies: Array, weights: Array) -> "Patterns":
        """From a sample of groups, [groups, sources], each of which stands for `weights` people."""
        beyond = np.maximum(tallies - MANY, 0).sum(axis=0)
        further = (beyond + 1) / (beyond + (tallies >= MANY).sum(axis=0) + 2)
        tallies, people, unit = np.minimum(tallies, MANY), float(weights.sum()), float(weights.mean())
        shares: Array = np.array([np.bincount(each, weights, MANY + 1) for each in tallies.T])
        shares += np.minimum(unit, people - shares[:, :1] + 1) * 0.5 ** np.arange(MANY + 1)
        shares[:, 0] += UNSEEN * people
        shares /= shares.sum(axis=1, keepdims=True)
        seen = count(_codes(frozen(tallies)), np.rint(weights).astype(np.int32))
        return Patterns(people, self.once, seen, shares, further, IMAGINED * float(weights.max()))

    def odds(self, tallies: Array, one: Array, other: Array) -> Array:
        """Before any value is compared, for each two rows of `tallies`."""
        apart = (tallies[:, self.once][one] * (tallies[:, self.once][other] > 0)).any(axis=1)
        if self.seen is None or self.shares is None:
            return np.where(apart, 0, 1 / self.people)
        rows = frozen(one, np.int64), frozen(other, np.int64)
        scale = self.people / (1 - self.shares[:, 0].prod()), self.imagined
        return ~apart * _odds(self.seen, (self.shares, self.further), scale, frozen(tallies), rows)


@kernel
def _codes(tallies: Array) -> Array:
    codes = np.zeros(len(tallies), np.int64)
    for group in range(len(tallies)):
        for source in range(tallies.shape[1]):
            codes[group] += mix(source + 1) * tallies[group, source]
    return codes


@kernel
def _odds(
    seen: Counts,
    rates: tuple[Array, ...],
    scale: tuple[float, float],
    tallies: Array,
    rows: tuple[Array, ...],
) -> Array:
    (shares, further), odds = rates, np.ones(len(rows[0]))
    for pair in range(len(odds)):
        one, other = tallies[rows[0][pair]], tallies[rows[1][pair]]
        for part in range(3):
            code, expected = 0, scale[0]
            for source in range(len(one)):
                records = min(one[source] * (part != 0) + other[source] * (part != 1), MANY)
                code, expected = code + mix(source + 1) * records, expected * shares[source, records]
                odds[pair] *= _ways(one[source], other[source], further[source]) if part == 2 else 1
            expected *= (count_of(seen, code) + scale[1]) / (expected + scale[1])  # a gamma prior
            odds[pair] *= expected if part == 2 else 1 / expected
    return odds


@kernel
def _ways(one: int, other: int, further: float) -> float:
    """As if the smaller side were one record, since its records are weighed as one."""
    if not (one and other):
        return 1.0
    return (max(one, other) + 1) * (further if one + other > MANY else 1.0)
