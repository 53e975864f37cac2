"""Compares two names word by word: the given name, the last word and the middle words."""

from typing import NamedTuple

import numpy as np

from compute.jit import frozen, kernel
from linkage.pipeline.kinds.kind import LEVELS, SLIP, Pairs, Trait
from linkage.pipeline.kinds.name.encoding import GIVEN, LAST
from linkage.pipeline.kinds.name.likeness import Likeness, abbreviates, likeness, runs_together
from linkage.pipeline.shared.frequencies import Frequencies, seen_share
from linkage.pipeline.shared.hashing import Counts, count_of, pair_code
from linkage.pipeline.shared.results import Array

GIVEN_NAME, LAST_WORD, MIDDLE_WORDS, KINSHIP = range(4)  # a name's aspects
MISSING, EXACT, SPELT, NEAR, ENDING, FAR, INITIAL, MOVED, SWAPPED, DIFFERENT, ONE_LACKS, BOTH_LACK = range(12)
SHORT = Likeness.SHORT.value
# How many forms a word can take at each likeness: a few spellings; a slip at any of six places to any of
# eight keys; a man's or a woman's ending; and two slips, which are seldom independent.
VARIANTS = {SPELT: 3, NEAR: 50, ENDING: 2, FAR: 200, SHORT: 3}
SLIPPED = 0.2  # how often a word has some slip or other, against none
INHERITED = 0.5  # A child takes a surname from either parent.


class Pair(NamedTuple):
    """Working space: the two names' words, and what is found."""

    a: Array
    b: Array
    counted: Array  # int64[2]
    family: Array  # the words that both records' own names have
    likeness: Array  # int64[LAST + 1, LAST + 1]
    levels: Array
    ratios: Array
    slot: int  # where the name's words begin among the record's
    concealed: bool
    variants: Array
    slip: float
    slipped: float
    inherited: float
    equivalents: Counts


def compare_names(trait: Trait, pairs: Pairs, family: bool) -> None:
    """With `family`, a surname that the person's own name has too was counted there."""
    size = LAST + 1
    pair = Pair(
        a=np.zeros(size, np.int64), b=np.zeros(size, np.int64), counted=np.zeros(2, np.int64),
        family=np.zeros(2 * size * family, np.int64), likeness=np.zeros((size, size), np.int64),
        levels=np.zeros(3, np.uint8), ratios=np.zeros(3, np.float32), slot=trait.word,
        concealed=pairs.concealed, variants=np.array([VARIANTS.get(level, 1.0) for level in range(LEVELS)]),
        slip=SLIP, slipped=SLIPPED, inherited=INHERITED, equivalents=pairs.equivalents,
    )  # fmt: skip
    records = frozen(pairs.a), frozen(pairs.b), frozen(pairs.counted)
    _compare(pairs.frequencies, pair, records, pairs.levels, pairs.ratios, trait.aspect)


@kernel(_nrt=False)
def _compare(
    shares: Frequencies, pair: Pair, records: tuple[Array, ...], levels: Array, ratios: Array, aspect: int
) -> None:
    a, b, counted = records
    for row in range(len(a)):
        if len(pair.family):
            _note_family(pair, a, b, row)
        for word in range(LAST + 1):
            pair.a[word], pair.b[word] = a[row, pair.slot + word], b[row, pair.slot + word]
        pair.counted[0], pair.counted[1] = counted[row, 0], counted[row, 1]
        pair.levels[:], pair.ratios[:] = MISSING, 1
        if not pair.concealed:
            _separate(pair.a, pair.b)
            _separate(pair.b, pair.a)
        _compare_given_names(shares, pair)
        _compare_later_words(shares, pair)
        for place in range(3):
            levels[row, aspect + place], ratios[row, aspect + place] = pair.levels[place], pair.ratios[place]


@kernel(_nrt=False)
def _note_family(pair: Pair, a: Array, b: Array, row: int) -> None:
    for word in range(LAST + 1):
        pair.b[word] = b[row, word]
    for word in range(1, LAST + 1):
        found = _find(a[row, word], pair.b, pair.concealed)
        pair.family[word], pair.family[LAST + word] = a[row, word] * (found > 0), pair.b[found] * (found > 0)


@kernel(_nrt=False)
def _chance(shares: Frequencies, pair: Pair, word: int, x: int, y: int, level: int, least: float) -> float:
    """The chance that a stranger's word is this like `x`, given that `x` has at least the share `least`.

    A stranger gets there by having x and the same slip, or by really being called y. So a slip that makes
    another common name (MARIO, MARIA) counts for little, and one that makes no name counts in full.
    """
    slot = pair.slot + word
    unseen = shares.unseen[slot]
    if level == EXACT:
        return min(max(unseen + seen_share(shares, slot, x, pair.counted[0] + pair.counted[1]), least), 1.0)
    share_x, share_y = (
        seen_share(shares, slot, x, pair.counted[0]),
        seen_share(shares, slot, y, pair.counted[1]),
    )
    common, rare = max(share_x, share_y, least), min(share_x, share_y)
    if level == INITIAL:
        return pair.slip * max(common, 1 / 26) + (share_x if x & y == x else share_y)  # the initial's own
    return min(pair.slip * common + rare * pair.variants[level] + unseen, 1.0)


@kernel(_nrt=False)
def _find(word: int, words: Array, concealed: bool) -> int:
    """The place after the given name where a name has this word, give or take a slip; else 0."""
    for place in range(LAST, 0, -1):
        if word and words[place] and likeness(word, words[place], concealed) <= NEAR:
            return place
    return 0


@kernel(_nrt=False)
def _separate(name: Array, other: Array) -> None:
    """Where a word of `name` is two words of `other` run together, make it two."""
    first = other[GIVEN]
    for following in range(1, LAST + 1):
        second = other[following]
        for at in range(LAST + 1 if first and second else 0):
            if name[at] > first and (name[at] ^ first) & 63 == 0 and runs_together(name[at], first, second):
                free = LAST
                while free > 1 and name[free]:  # The order of middle words does not matter.
                    free -= 1
                name[at], name[free] = (second, first) if at == LAST else (first, second)
                return
        first = second or first


@kernel(_nrt=False)
def _compare_given_names(shares: Frequencies, pair: Pair) -> None:
    a, b, concealed = pair.a, pair.b, pair.concealed
    x, y = a[GIVEN], b[GIVEN]
    level = alike = likeness(x, y, concealed) if x and y else MISSING
    known = level > ENDING and count_of(pair.equivalents, pair_code(x, y)) > 0
    if level in (FAR, DIFFERENT) and (known or (not concealed and abbreviates(x, y))):
        level = alike = SHORT
    if level in (MISSING, DIFFERENT):
        in_b, in_a = _find(x, b, concealed), _find(y, a, concealed)
        if in_b:
            y, b[in_b] = b[in_b], y if in_a else 0
        elif in_a:
            x, a[in_a] = a[in_a], 0
        if in_a or in_b:
            level, alike = SWAPPED if in_a and in_b else MOVED, likeness(x, y, concealed)
    pair.levels[GIVEN_NAME] = level
    if alike not in (MISSING, DIFFERENT):
        # A stranger would have a word that has moved as a later word.
        pair.ratios[GIVEN_NAME] = 1 / _chance(
            shares, pair, LAST if level == MOVED else GIVEN, x, y, alike, 0.0
        )


@kernel(_nrt=False)
def _compare_later_words(shares: Frequencies, pair: Pair) -> None:
    """Pair off the words after the given name, the most alike first."""
    a, b = pair.a, pair.b
    free_a = free_b = last_a = last_b = 0
    for at in range(1, LAST + 1):
        if a[at]:
            free_a, last_a = free_a | 1 << at, at
        if b[at]:
            free_b, last_b = free_b | 1 << at, at
    if not (last_a and last_b):
        return
    last, middle = DIFFERENT, MISSING
    for level in range(EXACT, INITIAL + 1):
        for i in range(LAST if free_a and free_b else 0, 0, -1):
            for j in range(LAST if free_a >> i & 1 else 0, 0, -1):
                if not free_b >> j & 1:
                    continue
                x, y = a[i], b[j]
                if level == SPELT:  # Only the words that have no equal need the dearer comparison.
                    pair.likeness[i, j] = likeness(x, y, pair.concealed)
                if x != y if level == EXACT else pair.likeness[i, j] != level:
                    continue
                free_a, free_b, least = free_a ^ 1 << i, free_b ^ 1 << j, 0.0
                for word in pair.family:
                    least = pair.inherited if word in (x, y) else least
                ends = (i == last_a) + (j == last_b)
                if ends:
                    last = level if ends == 2 else min(last, MOVED)
                    # MOVED does not say how like the two words are, so a slip in one must be paid for here.
                    pair.ratios[LAST_WORD] *= pair.slipped if ends == 1 and level != EXACT else 1
                else:
                    middle = max(middle, NEAR if level == SPELT else FAR if level == ENDING else level)
                pair.ratios[LAST_WORD if ends else MIDDLE_WORDS] /= _chance(
                    shares, pair, LAST, x, y, level, least
                )
                break
    left_a, left_b = free_a & ~(1 << last_a), free_b & ~(1 << last_b)
    if left_a and left_b:
        middle = DIFFERENT
    elif left_a or left_b:
        middle = MOVED if middle else ONE_LACKS
    # If the only middle word was the other's surname, then that none is left over tells nothing more.
    pair.levels[LAST_WORD], pair.levels[MIDDLE_WORDS] = last, middle or BOTH_LACK * (last != MOVED)
