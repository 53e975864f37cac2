"""Compares the traits of a pair in detail, for the match model.

Each comparison gives a level, such as "one slip of the keyboard", and a ratio: 1 over the chance that a
stranger would reach that level with this very value. A name gives four comparisons (given name, last
word, middle words, kinship suffix); any other trait gives one.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from compute.jit import frozen, kernel
from linkage.pipeline.encode.words import LONG, Likeness, likeness, one_edit, runs_together
from linkage.pipeline.shared.frequencies import Frequencies, seen_share
from linkage.pipeline.shared.results import Array
from linkage.pipeline.traits import GIVEN, LAST, SUFFIX, Role, Trait

LEVELS = 14
# A name's comparisons, from its first.
GIVEN_NAME, LAST_WORD, MIDDLE_WORDS, KINSHIP = range(4)
MISSING, EXACT, SPELT, NEAR, ENDING, FAR, INITIAL, MOVED, SWAPPED, DIFFERENT = (
    int(each) for each in Likeness
)
NO_MIDDLE = 10


class DateLevel(IntEnum):
    MISSING = 0
    EXACT = 1
    SWAPPED = 2  # day and month
    DAY_SLIP = 3  # one digit of the day
    DAY = 4
    MONTH = 5
    YEAR_SLIP = 6
    YEAR = 7
    NEW_YEAR = 8  # same year, and one is 1 January, as written when the day is unknown
    SAME_YEAR = 9
    DIFFERENT = 10
    PARTLY_EQUAL = 11  # a piece is missing, and the rest agree
    PARTLY_DIFFERENT = 12
    TWO_SLIPS = 13  # one digit in each of two pieces


# By Likeness: how often a word is recorded so changed; the chance of one given variant among those; and
# how many real words stand that close to a word.
_CHANGED = np.array([0, 1, 0.015, 0.05, 0.002, 0.015])
_VARIANT = np.array([1, 1, 0.3, 0.02, 0.5, 0.005])
_NEIGHBOURS = np.array([0, 1, 0.3, 1, 0.2, 5])
_SOME_INITIAL = 0.003  # the least share of words that are one given initial
_INHERITED = 0.5  # the chance that a relative's name holds a given surname of the person's own


class Pair(NamedTuple):
    """Working space: both records' words, and which of them were counted in the frequencies."""

    a: Array
    b: Array
    own: Array  # int64[2]
    family: Array  # the words that the person's own names share
    likeness: Array  # int64[LAST + 1, LAST + 1]
    levels: Array
    ratios: Array


def first_comparisons(traits: tuple[Trait, ...]) -> list[int]:
    """Where each trait's comparisons begin, and last of all their number."""
    return np.cumsum([0, *(4 if trait.is_name else 1 for trait in traits)]).tolist()


def compare_traits(
    traits: tuple[Trait, ...],
    frequencies: Frequencies,
    a: Array,
    b: Array,
    dice: Array,
    own: Array,
    concealed: bool,
) -> tuple[Array, Array]:
    """uint8 levels and float32 ratios, [pairs, comparisons], for the words `a` and `b` of each pair.

    `dice` is int16[pairs, parts] and `own` bool[pairs, 2]. A level whose chance does not depend on the
    value is given the ratio 1.
    """
    *firsts, size = first_comparisons(traits)
    layout = np.array([(t.role, t.word, t.part, c) for t, c in zip(traits, firsts, strict=True)], np.int64)
    levels, ratios = np.zeros((len(a), size), np.uint8), np.ones((len(a), size), np.float32)
    records = frozen(a), frozen(b), frozen(dice), frozen(own)
    _compare(layout.reshape(-1, 4), frequencies, *records, concealed, levels, ratios)
    return levels, ratios


@kernel
def _compare(
    layout: Array, shares: Frequencies, a: Array, b: Array, dice: Array, own: Array, concealed: bool,
    levels: Array, ratios: Array,
) -> None:  # fmt: skip
    width, size = a.shape[1], levels.shape[1]
    pair = Pair(
        np.empty(width, np.int64), np.empty(width, np.int64), np.empty(2, np.int64), np.empty(10, np.int64),
        np.empty((LAST + 1, LAST + 1), np.int64), np.empty(size, np.uint8), np.empty(size, np.float32),
    )  # fmt: skip
    for index in range(len(a)):
        for slot in range(width):
            pair.a[slot], pair.b[slot] = a[index, slot], b[index, slot]
        pair.own[0], pair.own[1] = own[index, 0], own[index, 1]
        pair.family[:], pair.levels[:], pair.ratios[:] = 0, MISSING, 1
        _compare_pair(layout, shares, pair, dice, index, concealed)
        for place in range(size):
            levels[index, place], ratios[index, place] = pair.levels[place], pair.ratios[place]


@kernel(_nrt=False)
def _compare_pair(
    layout: Array, shares: Frequencies, pair: Pair, dice: Array, index: int, concealed: bool
) -> None:
    for trait in range(len(layout)):
        role, slot, part, place = layout[trait, 0], layout[trait, 1], layout[trait, 2], layout[trait, 3]
        x, y = pair.a[slot], pair.b[slot]
        if role <= Role.RELATIVE.value:
            _compare_names(shares, pair, slot, place, role == Role.NAME.value, concealed)
        elif role == Role.SEX.value and layout[0, 0] == Role.NAME.value and EXACT <= pair.levels[0] <= NEAR:
            pass  # People with one given name have one sex, whoever they are.
        elif x == y != 0:
            pair.levels[place], pair.ratios[place] = EXACT, 1 / _chance(shares, pair, slot, x, y, EXACT, 0.0)
        elif role == Role.DATE.value:
            pair.levels[place] = _date_level(pair, slot, dice[index, part])
        elif x and y:
            similar = dice[index, part] if role >= Role.CODE.value else 0
            slip = role >= Role.CODE.value and not concealed and (x | y) < LONG and one_edit(x, y)
            near, far = slip or similar >= 7500, similar >= 5500
            pair.levels[place] = NEAR if near else FAR if far else MOVED if similar >= 4000 else DIFFERENT


@kernel(_nrt=False)
def _chance(shares: Frequencies, pair: Pair, slot: int, x: int, y: int, level: int, least: float) -> float:
    """The chance that a stranger's word is this like `x`, given that `x` has at least the share `least`.

    A stranger gets there by having x and the same slip, or by really being called y. So a slip that makes
    another common name (MARIO, MARIA) counts for little, and one that makes no name counts in full.
    """
    unseen = shares.unseen[slot]
    if level == EXACT:
        return min(max(unseen + seen_share(shares, slot, x, pair.own[0] + pair.own[1]), least), 1.0)
    share_x, share_y = seen_share(shares, slot, x, pair.own[0]), seen_share(shares, slot, y, pair.own[1])
    if level == INITIAL:
        return _SOME_INITIAL * (1 + 10 * max(share_x, share_y, least))
    common, rare = max(share_x, share_y, least), min(share_x, share_y)
    return min(_CHANGED[level] * common + rare / _VARIANT[level] + _NEIGHBOURS[level] * unseen, 1.0)


@kernel(_nrt=False)
def _find(word: int, words: Array, slot: int, concealed: bool) -> int:
    """The place after the given name where a name has this word, give or take a slip; else 0."""
    for place in range(LAST, 0, -1):
        if word and words[slot + place] and likeness(word, words[slot + place], concealed) <= NEAR:
            return place
    return 0


@kernel(_nrt=False)
def _separate(name: Array, other: Array, slot: int) -> None:
    """Where a word of `name` is two words of `other` run together, make it two."""
    first = other[slot + GIVEN]
    for following in range(slot + 1, slot + LAST + 1):
        second = other[following]
        for at in range(slot, slot + LAST + 1 if first and second else 0):
            if name[at] > first and (name[at] ^ first) & 63 == 0 and runs_together(name[at], first, second):
                free = slot + LAST
                while free > slot + 1 and name[free]:  # The order of middle words does not matter.
                    free -= 1
                name[at], name[free] = (second, first) if at == slot + LAST else (first, second)
                return
        first = second or first


@kernel(_nrt=False)
def _compare_names(
    shares: Frequencies, pair: Pair, slot: int, place: int, own_name: bool, concealed: bool
) -> None:
    a, b = pair.a, pair.b
    if not concealed:
        _separate(a, b, slot)
        _separate(b, a, slot)
    x, y = a[slot + GIVEN], b[slot + GIVEN]
    level = alike = likeness(x, y, concealed) if x and y else MISSING
    if level in (MISSING, DIFFERENT):
        in_b, in_a = _find(x, b, slot, concealed), _find(y, a, slot, concealed)
        if in_b:
            y, b[slot + in_b] = b[slot + in_b], y if in_a else 0
        elif in_a:
            x, a[slot + in_a] = a[slot + in_a], 0
        if in_a or in_b:
            level, alike = SWAPPED if in_a and in_b else MOVED, likeness(x, y, concealed)
    pair.levels[place + GIVEN_NAME] = level
    if MISSING < alike < DIFFERENT:
        chance = _chance(shares, pair, slot + GIVEN, x, y, alike, 0.0)
        if level == MOVED:  # A stranger would have it as a later word.
            chance = max(chance * 0.1, _chance(shares, pair, slot + LAST, x, y, alike, 0.0))
        pair.ratios[place + GIVEN_NAME] = 1 / chance
    _compare_later_words(shares, pair, slot, place, own_name, concealed)
    if own_name and (a[slot + SUFFIX] or b[slot + SUFFIX]) and pair.levels[place + LAST_WORD]:
        pair.levels[place + KINSHIP] = EXACT if a[slot + SUFFIX] == b[slot + SUFFIX] else DIFFERENT


@kernel(_nrt=False)
def _compare_later_words(
    shares: Frequencies, pair: Pair, slot: int, place: int, own_name: bool, concealed: bool
) -> None:
    """Pair off the words after the given name, the most alike first."""
    a, b = pair.a, pair.b
    free_a = free_b = last_a = last_b = 0
    for at in range(1, LAST + 1):
        if a[slot + at]:
            free_a, last_a = free_a | 1 << at, at
        if b[slot + at]:
            free_b, last_b = free_b | 1 << at, at
    if not (last_a and last_b):
        return
    last, middle = DIFFERENT, MISSING
    for level in range(EXACT, INITIAL + 1):
        for i in range(LAST if free_a and free_b else 0, 0, -1):
            for j in range(LAST if free_a >> i & 1 else 0, 0, -1):
                if not free_b >> j & 1:
                    continue
                x, y = a[slot + i], b[slot + j]
                if level == SPELT:  # Only the words that have no equal need the dearer comparison.
                    pair.likeness[i, j] = likeness(x, y, concealed)
                if x != y if level == EXACT else pair.likeness[i, j] != level:
                    continue
                free_a, free_b, least = free_a ^ 1 << i, free_b ^ 1 << j, 0.0
                if own_name:
                    pair.family[i], pair.family[LAST + j] = x, y
                for word in pair.family[: 0 if own_name else len(pair.family)]:
                    least = _INHERITED if word in (x, y) else least
                ends = (i == last_a) + (j == last_b)
                if ends:
                    last = level if ends == 2 else min(last, MOVED)
                else:
                    middle = max(middle, NEAR if level == SPELT else FAR if level == ENDING else level)
                chance = _chance(shares, pair, slot + LAST, x, y, level, least)
                pair.ratios[place + (LAST_WORD if ends else MIDDLE_WORDS)] /= chance
                break
    left_a, left_b = free_a & ~(1 << last_a), free_b & ~(1 << last_b)
    middle = middle or NO_MIDDLE
    pair.levels[place + LAST_WORD] = last
    pair.levels[place + MIDDLE_WORDS] = (
        DIFFERENT if left_a and left_b else MOVED if left_a or left_b else middle
    )


@kernel(_nrt=False)
def _date_level(pair: Pair, slot: int, dice: int) -> int:
    a, b = pair.a, pair.b
    year, month, day = a[slot + 1] == b[slot + 1], a[slot + 2] == b[slot + 2], a[slot + 3] == b[slot + 3]
    if not (a[slot] and b[slot]):
        level = DateLevel.MISSING
        for piece in range(slot + 1, slot + 4):
            if a[piece] and b[piece] and level != DateLevel.PARTLY_DIFFERENT:
                level = DateLevel.PARTLY_EQUAL if a[piece] == b[piece] else DateLevel.PARTLY_DIFFERENT
    elif year and a[slot + 2] == b[slot + 3] and a[slot + 3] == b[slot + 2]:
        level = DateLevel.SWAPPED
    elif year and (a[slot + 2] == a[slot + 3] == 2 or b[slot + 2] == b[slot + 3] == 2):
        level = DateLevel.NEW_YEAR
    elif year and month:
        level = DateLevel.DAY_SLIP if dice >= 7800 else DateLevel.DAY
    elif year and day:
        level = DateLevel.MONTH
    elif month and day:
        level = DateLevel.YEAR_SLIP if dice >= 7800 else DateLevel.YEAR
    elif dice >= 6300 and (year or month or day):
        level = DateLevel.TWO_SLIPS
    else:
        level = DateLevel.SAME_YEAR if year else DateLevel.DIFFERENT
    return level.value
