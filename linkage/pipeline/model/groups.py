"""The match model between groups of records, with rates for each two sources (docs/model.md)."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from compute.jit import frozen, kernel
from linkage.pipeline.model.classes import PEOPLE, RELATIVES, Model
from linkage.pipeline.model.mixture import PRIOR_PAIRS, PRIOR_RECORDS, likeliest_rates, tables, tally
from linkage.pipeline.shared.results import Array


class Between(NamedTuple):
    """The pairs of members between pairs of groups. The i-th has `pairs[starts[i]:starts[i+1]]`.

    These are places in the last three arrays.
    """

    starts: Array
    pairs: Array
    levels: Array
    ratios: Array
    sources: Array  # int32: one number for the two records' sources


@dataclass(frozen=True)
class Rates:
    pooled: Model
    changing: Array  # bool, by aspect: a person has several values in a life
    stratum: Array  # for each two sources, a place in the arrays below; 0 is the pooled model's
    alike: Array
    chance: Array
    shares: Array

    @classmethod
    def of(cls, model: Model, changing: Array, sources: int) -> "Rates":
        strata = np.zeros(sources * sources, np.int32)
        return cls(model, changing, strata, model.alike[None], model.chance[None], model.shares[None])

    def fits(self, between: Between) -> Array:
        """[pairs of groups, classes]: each class's share times its likelihood ratio against strangers."""
        rates = *tables(self.alike, self.chance), frozen(self.shares), frozen(self.stratum)
        return _fits(rates, frozen(self.changing), Between(*map(frozen, between)))

    def refitted(self, prior: Model, between: Between, classes: Array, records: float) -> "Rates":
        """`classes` is the chance of each, for each pair of groups. Their pairs of members share it."""
        sizes = np.diff(between.starts)
        weights, sources = np.repeat(classes / sizes[:, None], sizes, 0), between.sources[between.pairs]
        met, order = np.unique(sources), np.argsort(sources, kind="stable")
        tallies = []
        for source, some in zip(met, np.split(order, np.searchsorted(sources[order], met[1:])), strict=False):
            at, pairs = self.stratum[source], between.pairs[some]
            evidence = between.levels[pairs], between.ratios[pairs], weights[some]
            tallies.append((*tally(self.alike[at], self.chance[at], *evidence), evidence[2].sum(axis=0)))
        if not tallies:
            return self
        pooled = _improved(prior, *(np.sum(each, axis=0) for each in zip(*tallies, strict=True)))
        pooled.shares[RELATIVES] = (classes.sum(axis=0) + PRIOR_RECORDS * prior.shares)[RELATIVES] / (
            records + PRIOR_RECORDS
        )
        models, stratum = [pooled], np.zeros_like(self.stratum)
        if len(met) > 1:
            models += [_improved(pooled, *each) for each in tallies]
            stratum[met] = np.arange(1, len(models))
        arrays = (
            np.array([getattr(each, name) for each in models]) for name in ("alike", "chance", "shares")
        )
        return Rates(pooled, self.changing, stratum, *arrays)


def _improved(prior: Model, alike: Array, chance: Array, classes: Array) -> Model:
    (alike, chance), shares = likeliest_rates(prior, alike, chance), prior.shares.copy()
    shares[PEOPLE] = (classes + PRIOR_PAIRS * prior.shares)[PEOPLE] / (classes[PEOPLE].sum() + PRIOR_PAIRS)
    return replace(prior, alike=alike, chance=chance, shares=shares)


@kernel
def _fits(rates: tuple[Array, ...], changing: Array, between: Between) -> Array:
    """Each aspect counts once, as the mean over the pairs that have it: the geometric mean, so that one odd
    member cannot speak for a group; but the arithmetic one for what changes, since any address may fit.
    """
    alike, chance, shares, stratum = rates
    classes = shares.shape[1]
    found, mean = np.zeros((len(between.starts) - 1, classes)), np.empty(classes)
    for item in range(len(found)):
        pairs = between.pairs[between.starts[item] : between.starts[item + 1]]
        for pair in pairs:
            for kind in range(classes):
                found[item, kind] += shares[stratum[between.sources[pair]], kind] / len(pairs)
        for place in range(len(changing)):
            known, mean[:] = 0, 0
            logged = len(pairs) > 1 and not changing[place]
            for pair in pairs:
                at, level = stratum[between.sources[pair]], between.levels[pair, place]
                known += level > 0
                for kind in range(classes if level else 0):
                    term = alike[at, place, level, kind] * between.ratios[pair, place]
                    term += chance[at, place, level, kind]
                    mean[kind] += np.log(term) if logged else term
            for kind in range(classes if known else 0):
                found[item, kind] *= np.exp(mean[kind] / known) if logged else mean[kind] / known
    return found
