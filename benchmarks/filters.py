"""Bloom filters for the kernel benchmarks, made with NumPy alone so that a bare GPU host can run them."""

import numpy as np
from numpy.typing import NDArray

Filters = NDArray[np.uint64]
Texts = NDArray[np.bytes_]

SYLLABLES = [consonant + vowel for consonant in [*"BCDFGJLLMMNNPRRSSTVZ", "", "", "LV"] for vowel in "AAEIOU"]


def bigram_filters(texts: Texts, bits: range, hashes: int, words: int) -> Filters:
    """Each bigram of a text, padded with spaces, sets `hashes` of the given `bits`."""
    places = np.random.default_rng([bits.start, hashes]).choice(bits, (1 << 16, hashes))
    table = np.zeros((1 << 16, 64 * words), bool)
    np.put_along_axis(table, places, True, axis=1)
    table[::256] = False  # What follows the end of a text.
    masks = np.packbits(table, axis=1, bitorder="little").view(np.uint64)
    padded = np.where(texts == b"", b"", b" " + texts + b" ")
    letters = padded.view(np.uint8).reshape(len(texts), -1)
    filters = np.zeros((len(texts), words), np.uint64)
    for column in range(letters.shape[1] - 1):
        filters |= masks[letters[:, column].astype(np.intp) << 8 | letters[:, column + 1]]
    return filters


def invented_people(queries: int, targets: int, seed: int = 1) -> tuple[Filters, Filters]:
    """The papers' 180-bit filters. Six queries in ten are a target with a few bits changed."""
    rng = np.random.default_rng(seed)
    syllables = rng.choice(SYLLABLES, (3, 8000)).astype(np.bytes_)
    names = syllables[0] + syllables[1] + syllables[2]
    dates = np.char.replace(np.arange("1930", "2020", dtype="datetime64[D]").astype("S10"), b"-", b"")
    towns = rng.integers(110_000, 530_000, 5500).astype("S6")
    fields = [  # values, bits, values per person, whether a few values are far commoner than the rest
        (names, range(0, 50), 3, True),
        (names, range(50, 100), 3, True),
        (dates, range(100, 140), 1, False),
        (towns, range(140, 160), 1, True),
        (np.array([b"F", b"M"]), range(160, 180), 1, False),
    ]
    people = np.zeros((queries + targets, 3), np.uint64)
    for values, bits, count, skewed in fields:
        filters = bigram_filters(values, bits, 2, 3)
        for _ in range(count):
            draws = rng.random(len(people))
            people |= filters[(len(values) ** draws - 1 if skewed else len(values) * draws).astype(np.intp)]
    found = np.arange(queries * 6 // 10)
    people[found] = people[queries + rng.integers(targets, size=len(found))]
    for bit in rng.integers(180, size=(8, len(found)), dtype=np.uint64):
        people[found, bit // 64] ^= 1 << bit % 64
    return people[rng.permutation(queries)], people[queries:]
