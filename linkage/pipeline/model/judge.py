"""The match model: a probability for each candidate, and what each trait added to it."""

from dataclasses import dataclass

import numpy as np

from linkage.pipeline.examine import evidence as e
from linkage.pipeline.examine.examiner import Examined, Examiner
from linkage.pipeline.model.mixture import across, fit
from linkage.pipeline.model.priors import PEOPLE, RELATIVES, Classes
from linkage.pipeline.shared.results import Array, Columns
from linkage.pipeline.spec import Kind
from linkage.pipeline.traits import Role, Trait, traits_of

_SUREST = 1e-9
_MATCHING_ROUNDS = 8


@dataclass(frozen=True)
class Judged(Columns):
    probability: Array
    related: Array  # the chance that the two are relatives
    effects: Array  # float16[pairs, traits]: log-odds


def judge(examiner: Examiner, pairs: Examined, record: Array, count_b: int) -> Judged:
    """`record` numbers each pair's B record from 0, rising."""
    spec, population, levels, ratios = examiner.plan.spec, examiner.population, pairs.levels, pairs.ratios
    traits = traits_of(spec)
    classes, odds = fit(
        examiner.prior, examiner.strangers.shares, levels, ratios, record, count_b, population
    )
    same, kin = across(odds[:, PEOPLE]), across(odds[:, RELATIVES])
    if spec.dedupe:  # Several candidates may all be right, so they do not compete.
        total = same * (1 + _SUREST) + kin + classes.shares[-1]
        probability = same / total
    else:
        any_partner = np.bincount(record, same)
        nobody = np.maximum(np.bincount(record, kin) + classes.shares[-1], _SUREST * any_partner)
        total = (any_partner + nobody)[record]
        probability = same / total
        if spec.one_to_one:
            free = max(1 - classes.shares[:-1][PEOPLE].sum() * count_b / population, 0.05)
            probability = _one_to_one(same / nobody[record] / free, pairs.row_a, record)
    return Judged(
        pairs.row_a, pairs.row_b, probability, kin / total, _effects(traits, classes, levels, ratios)
    )


def looks_related(traits: tuple[Trait, ...], levels: Array, concealed: bool) -> Array:
    """Signs of a twin, sibling or parent: another given name, second name or kinship suffix."""
    if traits[0].role is not Role.NAME:
        return np.zeros(len(levels), bool)
    given, last, middle, kinship = levels[:, :4].T
    # Filters cannot tell FRANCISCA from a slip in FRANCISCO.
    other_given = np.isin(given, [e.ENDING, e.FAR, e.MOVED, e.DIFFERENT, *[e.NEAR] * concealed])
    other_second = np.isin(middle, [e.FAR, e.DIFFERENT])
    if traits[0].fields[0].kind is Kind.FULL_NAME:  # Of two words, the last may be a second given name.
        other_second |= np.isin(last, [e.ENDING, e.FAR, e.DIFFERENT]) & (middle == e.NO_MIDDLE)
    return other_given | other_second | (kinship == e.DIFFERENT)


def _one_to_one(odds: Array, row_a: Array, record: Array) -> Array:
    """Marginals when an A record takes one partner too, by belief propagation (Williams and Lau, 2014)."""
    slot, free = np.unique(row_a, return_inverse=True)[1], np.ones(len(odds))
    for _ in range(_MATCHING_ROUNDS):
        claim = odds / (1 + np.maximum(np.bincount(record, odds * free)[record] - odds * free, 0))
        free = 1 / (1 + np.maximum(np.bincount(slot, claim)[slot] - claim, 0))
    return odds * free / (1 + np.bincount(record, odds * free)[record])


def _effects(traits: tuple[Trait, ...], classes: Classes, levels: Array, ratios: Array) -> Array:
    people = classes.shares[:-1][PEOPLE]
    rates = np.average(classes.rates[PEOPLE], 0, people).astype(np.float32)
    rates[:, e.MISSING] = 1
    firsts, effects = e.first_comparisons(traits), np.empty((len(levels), len(traits)), np.float16)
    for number in range(len(traits)):
        product = np.ones(len(levels), np.float32)
        for place in range(firsts[number], firsts[number + 1]):
            product *= rates[place].take(levels[:, place]) * ratios[:, place]
        effects[:, number] = np.log(product)
    return effects
