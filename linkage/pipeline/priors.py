"""What the match model believes before it has seen the files. A few hundred true pairs outweigh it.

A pair is one person recorded well, recorded badly, or having moved house; or two people of one household.
"""

from dataclasses import dataclass

import numpy as np

from linkage.pipeline import evidence as e
from linkage.pipeline.evidence import DateLevel
from linkage.pipeline.results import Array
from linkage.pipeline.spec import Kind
from linkage.pipeline.traits import Role, Trait

Rates = dict[int, float]
_SLIPS: Rates = {e.SPELT: 0.015, e.NEAR: 0.05, e.ENDING: 0.002, e.FAR: 0.015}
_GIVEN: Rates = _SLIPS | {e.INITIAL: 0.003, e.MOVED: 0.005, e.SWAPPED: 0.01, e.DIFFERENT: 0.01}
_LAST: Rates = _SLIPS | {e.INITIAL: 0.002, e.MOVED: 0.03, e.DIFFERENT: 0.03}
_MIDDLE: Rates = {e.NEAR: 0.05, e.FAR: 0.01, e.INITIAL: 0.05, e.MOVED: 0.15, e.DIFFERENT: 0.015}
_DATE: Rates = {level: 0.012 for level in DateLevel if level > DateLevel.EXACT} | {
    DateLevel.YEAR: 0.003, DateLevel.NEW_YEAR: 0.004, DateLevel.SAME_YEAR: 0.002, DateLevel.TWO_SLIPS: 0.004, DateLevel.PARTLY_DIFFERENT: 0.002,
}  # fmt: skip
_OTHERS: dict[Role, Rates] = {
    Role.DATE: _DATE,
    Role.SEX: {e.DIFFERENT: 0.02},
    Role.CATEGORY: {e.DIFFERENT: 0.1},
    Role.CODE: {e.NEAR: 0.06, e.FAR: 0.01, e.MOVED: 0.005, e.DIFFERENT: 0.06},
    Role.TEXT: {e.NEAR: 0.12, e.FAR: 0.04, e.MOVED: 0.02, e.DIFFERENT: 0.1},
}
PLACES = (Role.CATEGORY, Role.CODE, Role.TEXT)

# How often two strangers reach a level, for the levels that do not depend on the value.
STRANGERS_DATES: Rates = {
    DateLevel.SWAPPED: 2e-5, DateLevel.DAY_SLIP: 4e-4, DateLevel.DAY: 7e-4, DateLevel.MONTH: 4e-4,
    DateLevel.YEAR_SLIP: 5e-4, DateLevel.YEAR: 2e-3, DateLevel.NEW_YEAR: 2e-4, DateLevel.SAME_YEAR: 0.012, DateLevel.TWO_SLIPS: 0.01,
    DateLevel.DIFFERENT: 0.98, DateLevel.PARTLY_EQUAL: 1e-4, DateLevel.PARTLY_DIFFERENT: 2e-3,
}  # fmt: skip
STRANGERS_OTHERS: Rates = {e.NEAR: 1e-3, e.FAR: 3e-3, e.MOVED: 0.02, e.DIFFERENT: 0.9}


@dataclass(frozen=True)
class Classes:
    """The last class is the household; the others are the same person.

    Under class k, comparison c at level l has the likelihood ratio `rates[k, c, l] * ratio + chance[k, c, l]`
    against a stranger. `chance` is for pairs that agree there by accident, as siblings' given names do,
    so that a rare value makes their agreement no more telling.
    """

    rates: Array
    chance: Array
    personal: Array  # bool[comparisons]: what the members of a household do not share
    telling: Array  # bool[comparisons, LEVELS]: disagreements that one person's records seldom show
    households: bool  # Without a given name nothing tells relatives apart, and their class is left empty.


def prior_classes(traits: tuple[Trait, ...], strangers: Array) -> Classes:
    errors: list[Rates] = []
    roles: list[Role] = []
    for trait in traits:
        errors += [_GIVEN, _LAST, _MIDDLE, {e.DIFFERENT: 0.2}] if trait.is_name else [_OTHERS[trait.role]]
        roles += [trait.role] * (len(errors) - len(roles))
    typical = np.array([table_of(rates) for rates in errors])
    places = np.isin(roles, PLACES)
    people = [_scaled(typical, 0.5), _scaled(typical, 2.5)]
    if places.sum() > 1:
        people.append(_scaled(typical, 1))
        people[-1][places, e.DIFFERENT] = 3
        people[-1] /= people[-1].sum(axis=1, keepdims=True)

    household, chance = _scaled(typical, 1), np.zeros(len(roles))
    chance[places] = 0.3
    chance[np.isin(roles, (Role.NAME, Role.RELATIVE))] = 0.1
    chance[np.equal(roles, Role.DATE)] = 0.98  # The rest are twins.
    chance[np.equal(roles, Role.SEX)] = 1
    if _has_given_name(traits):
        # A few are named after a relative, which only a birth date can show.
        chance[[e.GIVEN_NAME, e.MIDDLE_WORDS]] = 0.995 if Role.DATE in roles else 1, 0.4
    rates = np.array([*people, household * (1 - chance[:, None])])
    # Whether two names have no middle words is the country's custom, so it starts as no evidence at all.
    middles = [place for place, each in enumerate(errors) if each is _MIDDLE]
    lacking = strangers[middles, e.NO_MIDDLE]
    rates[:, middles] *= 1 - lacking[:, None]
    rates[:, middles, e.NO_MIDDLE] = lacking * np.array(
        [*[np.ones(len(middles))] * len(people), 1 - chance[middles]]
    )
    telling = np.zeros(typical.shape, bool)
    if _has_given_name(traits):
        telling[e.GIVEN_NAME, [e.ENDING, e.FAR, e.MOVED, e.DIFFERENT]] = True
    if Role.DATE in roles:
        telling[roles.index(Role.DATE), [DateLevel.SAME_YEAR, DateLevel.TWO_SLIPS, DateLevel.DIFFERENT]] = (
            True
        )
    by_class = np.vstack([np.zeros((len(people), len(roles))), chance])
    return Classes(
        rates, by_class[..., None].repeat(e.LEVELS, 2), chance > 0.9, telling, _has_given_name(traits)
    )


def _has_given_name(traits: tuple[Trait, ...]) -> bool:
    return traits[0].role is Role.NAME and traits[0].fields[0].kind in (Kind.FULL_NAME, Kind.GIVEN_NAME)


def table_of(rates: Rates) -> Array:
    table = np.zeros(e.LEVELS)
    table[list(rates)] = list(rates.values())
    return table


def _scaled(errors: Array, factor: float) -> Array:
    rates = errors * factor
    rates[:, e.EXACT] = 1 - errors.sum(axis=1)
    return rates / rates.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]
