"""What the match model believes before it has seen the files. A few hundred true pairs outweigh it.

A pair is one person recorded well, recorded badly, or having moved house; or a parent and the child
named after them; or two other people of one household.
"""

from dataclasses import dataclass

import numpy as np

from linkage.pipeline.examine import evidence as e
from linkage.pipeline.examine.evidence import DateLevel
from linkage.pipeline.shared.results import Array
from linkage.pipeline.spec import Kind
from linkage.pipeline.traits import Role, Trait

# The last two classes are relatives; those before them are the same person.
PEOPLE, RELATIVES, PARENT, HOUSEHOLD = slice(None, -2), slice(-2, None), -2, -1
PLACES = (Role.CATEGORY, Role.CODE, Role.TEXT)

# How often one person's two records reach each level; the rest agree exactly.
Rates = dict[int, float]
_SLIPS: Rates = {e.SPELT: 0.015, e.NEAR: 0.05, e.ENDING: 0.002, e.FAR: 0.015}
_NAME: list[Rates] = [
    _SLIPS | {e.INITIAL: 0.003, e.MOVED: 0.005, e.SWAPPED: 0.01, e.DIFFERENT: 0.01},
    _SLIPS | {e.INITIAL: 0.002, e.MOVED: 0.03, e.DIFFERENT: 0.03},
    {e.NEAR: 0.05, e.FAR: 0.01, e.INITIAL: 0.05, e.MOVED: 0.15, e.DIFFERENT: 0.015},
    {e.DIFFERENT: 0.2},
]
_OTHERS: dict[Role, Rates] = {
    Role.SEX: {e.DIFFERENT: 0.02},
    Role.CATEGORY: {e.DIFFERENT: 0.1},
    Role.CODE: {e.NEAR: 0.06, e.FAR: 0.01, e.MOVED: 0.005, e.DIFFERENT: 0.06},
    Role.TEXT: {e.NEAR: 0.12, e.FAR: 0.04, e.MOVED: 0.02, e.DIFFERENT: 0.1},
}
# For a date: that rate, and how often two strangers reach the level.
_DATES: dict[int, tuple[float, float]] = {
    DateLevel.SWAPPED: (0.012, 2e-5),
    DateLevel.DAY_SLIP: (0.012, 4e-4),
    DateLevel.DAY: (0.012, 7e-4),
    DateLevel.MONTH: (0.012, 4e-4),
    DateLevel.YEAR_SLIP: (0.012, 5e-4),
    DateLevel.YEAR: (0.003, 2e-3),
    DateLevel.NEW_YEAR: (0.004, 2e-4),
    DateLevel.SAME_YEAR: (0.002, 0.012),
    DateLevel.TWO_SLIPS: (0.004, 0.01),
    DateLevel.DIFFERENT: (0.012, 0.97),
    DateLevel.PARTLY_EQUAL: (0.012, 1e-4),
    DateLevel.PARTLY_DIFFERENT: (0.002, 2e-3),
}
_OTHERS[Role.DATE] = {level: rates[0] for level, rates in _DATES.items()}
STRANGERS_DATES: Rates = {level: rates[1] for level, rates in _DATES.items()}
STRANGERS_OTHERS: Rates = {e.NEAR: 1e-3, e.FAR: 3e-3, e.MOVED: 0.02, e.DIFFERENT: 0.9}


@dataclass(frozen=True)
class Classes:
    """Under class k, comparison c at level l has the likelihood ratio `rates[k, c, l] * ratio +
    chance[k, c, l]` against a stranger. `chance` is for pairs that agree there by accident, as siblings'
    given names do, so that a rare value makes their agreement no more telling.
    """

    rates: Array
    chance: Array
    shares: Array  # of B records: in each class, and last the strangers
    personal: Array  # bool[comparisons]: what the members of a household do not share
    telling: Array  # bool[comparisons, LEVELS]: disagreements that one person's records seldom show


def prior_classes(traits: tuple[Trait, ...], strangers: Array) -> Classes:
    """`strangers` is `Strangers.shares`."""
    errors = [
        (trait.role, rates)
        for trait in traits
        for rates in (_NAME if trait.is_name else [_OTHERS[trait.role]])
    ]
    roles, typical = (
        np.array([role for role, _ in errors]),
        np.array([table_of(rates) for _, rates in errors]),
    )
    places, dated = np.isin(roles, PLACES), Role.DATE in roles
    named = traits[0].role is Role.NAME and traits[0].fields[0].kind in (Kind.FULL_NAME, Kind.GIVEN_NAME)

    people = [_scaled(typical, 0.5), _scaled(typical, 2.5)]
    if places.sum() > 1:
        people.append(_scaled(typical, 1))
        people[-1][places, e.DIFFERENT] = 3
    rates = np.array([*people, _scaled(typical, 1), _scaled(typical, 1)])

    chance = np.zeros(rates.shape[:2])
    chance[RELATIVES, places] = 0.3
    chance[PARENT, np.isin(roles, (Role.RELATIVE, Role.DATE))] = 1
    chance[HOUSEHOLD, np.isin(roles, (Role.NAME, Role.RELATIVE))] = 0.1
    chance[HOUSEHOLD, roles == Role.DATE] = 0.98  # The rest are twins.
    chance[HOUSEHOLD, roles == Role.SEX] = 1
    telling = np.zeros(typical.shape, bool)
    if named:
        # A few siblings share a given name, which only a birth date can show.
        chance[HOUSEHOLD, [e.GIVEN_NAME, e.MIDDLE_WORDS]] = 0.995 if dated else 1, 0.4
        rates[PARENT, e.KINSHIP, e.DIFFERENT] = 5
        telling[e.GIVEN_NAME, [e.ENDING, e.FAR, e.MOVED, e.DIFFERENT]] = True
    if dated:
        telling[
            np.argmax(roles == Role.DATE), [DateLevel.SAME_YEAR, DateLevel.TWO_SLIPS, DateLevel.DIFFERENT]
        ] = True
    rates /= rates.sum(axis=2, keepdims=True)

    # Whether two names have no middle words is the country's custom, so it starts as no evidence at all.
    middles = [place for place, (_, each) in enumerate(errors) if each is _NAME[e.MIDDLE_WORDS]]
    rates[:, middles] *= 1 - strangers[middles, e.NO_MIDDLE, None]
    rates[:, middles, e.NO_MIDDLE] = strangers[middles, e.NO_MIDDLE]
    # Where nothing could tell a relative from the person, that class is left empty.
    shares = np.array([*[0.3, 0.1, 0.03][: len(people)], 0.002 * (named and dated), 0.1 * named, 0.5])
    by_level = chance[..., None].repeat(e.LEVELS, 2)
    return Classes(rates * (1 - by_level), by_level, shares, chance[HOUSEHOLD] > 0.9, telling)


def table_of(rates: Rates) -> Array:
    table = np.zeros(e.LEVELS)
    table[list(rates)] = list(rates.values())
    return table


def _scaled(errors: Array, factor: float) -> Array:
    rates = errors * factor
    rates[:, e.EXACT] = 1 - errors.sum(axis=1)
    return rates
