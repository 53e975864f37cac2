"""Fills a date's filter, words and blocking atoms, and says how two dates differ."""

from enum import IntEnum

import numpy as np

from compute.jit import kernel
from linkage.pipeline.shared.bloom import PART_WORDS, Slots, atom_of
from linkage.pipeline.shared.results import Array

# A date's six digits set twelve bits, so one wrong digit leaves a Dice of about 8,300, and two 6,700.
_ONE_SLIP, _TWO_SLIPS = 7800, 6300


class Level(IntEnum):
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


@kernel(_nrt=False)
def encode_dates(numbers: Array, to: Slots) -> None:
    """`numbers` is int32[3, n]: year, month and day, 0 where missing. The century is ignored.

    Each digit sets a bit for its own place, and another for a place that day and month share, so that
    swapping those two costs half as much.
    """
    masks = to.masks
    for row in range(numbers.shape[1]):
        for piece in range(3):
            number = np.int64(numbers[piece, row])
            to.words[row, to.word + 1 + piece] = number % 100 + 1 if number else 0
            for place in range(2 if number else 0):
                token = 10 * place + (number if place else number // 10) % 10
                for half in range(PART_WORDS):
                    own, shared = masks[20 * piece + token, half], masks[20 * (3 + (piece > 0)) + token, half]
                    to.parts[row, to.part, half] |= own | shared
        year, month, day = to.words[row, to.word + 1], to.words[row, to.word + 2], to.words[row, to.word + 3]
        either_way = min(month, day) << 8 | max(month, day) if month and day else 0
        to.words[row, to.word] = year << 16 | month << 8 | day if year and either_way else 0
        to.atoms[to.atom, row] = atom_of(year << 16 | either_way if year and either_way else 0, to.salt)
        for piece, value in enumerate((year, month, day, either_way)):
            to.atoms[to.atom + 1 + piece, row] = atom_of(value, to.salt + (piece + 1 << 32))


@kernel
def levels_of(a: Array, b: Array, dice: Array, word: int, part: int) -> Array:
    """For each pair whose dates are not equal; 0 where they have no piece in common."""
    levels = np.empty(len(a), np.uint8)
    for pair in range(len(a)):
        ours = a[pair, word + 1], a[pair, word + 2], a[pair, word + 3]
        levels[pair] = _level(
            ours, (b[pair, word + 1], b[pair, word + 2], b[pair, word + 3]), dice[pair, part]
        )
    return levels


@kernel
def _level(a: tuple[int, int, int], b: tuple[int, int, int], dice: int) -> int:
    compared = unequal = 0
    for piece in range(3):
        both = a[piece] != 0 and b[piece] != 0
        compared, unequal = compared + both, unequal + (both and a[piece] != b[piece])
    year, month, day = a[0] == b[0], a[1] == b[1], a[2] == b[2]
    if not compared:
        return 0
    if compared < 3:
        level = Level.PARTLY_DIFFERENT if unequal else Level.PARTLY_EQUAL
    elif year and a[1] == b[2] and a[2] == b[1]:
        level = Level.SWAPPED
    elif year and (a[1] == a[2] == 2 or b[1] == b[2] == 2):
        level = Level.NEW_YEAR
    elif year and month:
        level = Level.DAY_SLIP if dice >= _ONE_SLIP else Level.DAY
    elif year and day:
        level = Level.MONTH
    elif month and day:
        level = Level.YEAR_SLIP if dice >= _ONE_SLIP else Level.YEAR
    elif dice >= _TWO_SLIPS and (year or month or day):
        level = Level.TWO_SLIPS
    else:
        level = Level.SAME_YEAR if year else Level.DIFFERENT
    return level.value
