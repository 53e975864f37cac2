"""Keyed Bloom filters, and the kernels that fill a record's filters, words and blocking atoms.

Every bigram is hashed once, with the key, into a table of masks; encoding is then look-ups.
"""

from functools import lru_cache
from hashlib import shake_256
from typing import NamedTuple

import numpy as np

from compute.jit import frozen, kernel
from linkage.pipeline.encode.words import LETTERS, LONG, NINE, SKELETON, SYMBOLS, pack
from linkage.pipeline.shared.hashing import hash_bytes, mix
from linkage.pipeline.shared.results import Array
from linkage.pipeline.shared.text import SPACE, Text
from linkage.pipeline.traits import GIVEN, LAST, SUFFIX

PART_BITS, PART_WORDS = 128, 2
BIGRAMS = 64 * 64
ABSENT = ord("?")  # stands for a given name or surname whose own column is blank

_SUFFIX_FORMS = {
    "FILHO": "FILHO", "FILHA": "FILHO", "JUNIOR": "FILHO", "JR": "FILHO", "FO": "FILHO", "II": "FILHO",
    "NETO": "NETO", "NETTO": "NETO", "NETA": "NETO", "III": "NETO", "BISNETO": "BISNETO",
    "SOBRINHO": "SOBRINHO", "SOBRINHA": "SOBRINHO", "SR": "SR",
}  # fmt: skip
_SUFFIXES, _SUFFIX_MEANINGS = (
    np.array([pack(w) for w in ws]) for ws in zip(*_SUFFIX_FORMS.items(), strict=True)
)


class Slots(NamedTuple):
    """Where one trait is written: `parts[:, part]`, `words[:, word]` and `atoms[atom]` onwards."""

    parts: Array
    words: Array
    atoms: Array
    part: int
    word: int
    atom: int
    salt: int


@lru_cache(maxsize=128)
def bigram_masks(key: bytes, label: str, bits: int, hashes: int) -> Array:
    """uint64[BIGRAMS, 2]: the bits that each bigram sets in a filter of at most 128 bits."""
    stream = shake_256(len(key).to_bytes(8) + key + label.encode()).digest(4 * BIGRAMS * hashes)
    masks = np.zeros((BIGRAMS, PART_WORDS), np.uint64)
    for places in np.frombuffer(stream, "<u4").reshape(hashes, BIGRAMS) % bits:
        masks[np.arange(BIGRAMS), places // 64] |= np.uint64(1) << (places % 64).astype(np.uint64)
    return frozen(masks)


@kernel(inline="always")
def _atom(value: int, salt: int) -> int:
    return mix(value + salt) & 0x7FFFFFFF | 1 if value else 0


@kernel(inline="always")
def _suffix(word: int) -> int:
    meaning = 0
    for index in range(len(_SUFFIXES)):
        meaning |= _SUFFIX_MEANINGS[index] if word == _SUFFIXES[index] else 0
    return meaning


@kernel(_nrt=False)
def encode_names(text: Text, masks: Array, to: Slots) -> None:
    data, parts, words, atoms = text.data, to.parts, to.words, to.atoms
    for row in range(len(words)):
        at, stop = np.int64(text.offsets[row]), text.offsets[row + 1]
        count = given_sound = second_sound = last_sound = 0
        while at < stop:
            start, word, sound, previous, consonant = at, 0, 0, 0, 0
            low = high = np.uint64(0)
            while at < stop and data[at] != SPACE:
                letter = SYMBOLS[data[at]]
                low, high = low | masks[previous << 6 | letter, 0], high | masks[previous << 6 | letter, 1]
                word |= letter << 6 * min(int(at - start), LETTERS)
                heard = SKELETON[letter]
                sound = sound * 37 + heard if heard != 0 and heard != consonant else sound
                previous, consonant, at = letter, heard, at + 1
            if at - start > LETTERS:
                word = word & NINE | (hash_bytes(data, start, at, 0) & 0xFF) << 54 | LONG
            at += 1
            if data[start] != ABSENT:
                part = to.part + (count > 0)
                parts[row, part, 0] |= low | masks[previous << 6, 0]
                parts[row, part, 1] |= high | masks[previous << 6, 1]
                sound = 2 * sound + (SKELETON[word & 63] == 0)
            if count == 0:
                words[row, to.word + GIVEN], given_sound = word, sound
            elif at >= stop and count >= 2 and _suffix(word):
                words[row, to.word + SUFFIX] = _suffix(word)
            else:
                if 2 <= count <= LAST:
                    words[row, to.word + count - 1] = words[row, to.word + LAST]
                words[row, to.word + LAST], last_sound = word, sound
                second_sound = sound if count == 1 else second_sound
            count += 1
        # One salt for all places, so that a key on both finds a swapped given name and surname.
        atoms[to.atom, row] = _atom(given_sound, to.salt)
        atoms[to.atom + 1, row] = _atom(second_sound, to.salt)
        atoms[to.atom + 2, row] = _atom(last_sound, to.salt)
        atoms[to.atom + 3, row] = _atom(words[row, to.word + GIVEN] & 63, ~to.salt)
        atoms[to.atom + 4, row] = _atom(words[row, to.word + LAST] & 63, ~to.salt)


@kernel(_nrt=False)
def encode_dates(numbers: Array, masks: Array, to: Slots) -> None:
    """`numbers` is int32[3, n]: year, month and day, 0 where missing. The century is ignored.

    Each digit sets a bit for its own place, and another for a place that day and month share, so that
    swapping those two costs half as much.
    """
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
        to.atoms[to.atom, row] = _atom(year << 16 | either_way if year and either_way else 0, to.salt)
        for piece, value in enumerate((year, month, day, either_way)):
            to.atoms[to.atom + 1 + piece, row] = _atom(value, to.salt + (piece + 1 << 32))


@kernel
def whole_words(text: Text) -> Array:
    """Each value as one word; a long one is its 62-bit hash."""
    words = np.zeros(len(text.offsets) - 1, np.int64)
    for row in range(len(words)):
        start, stop = text.offsets[row], text.offsets[row + 1]
        if stop - start > LETTERS:
            words[row] = hash_bytes(text.data, start, stop, 0) & LONG - 1 | LONG
        else:
            for at in range(start, stop):
                words[row] |= SYMBOLS[text.data[at]] << 6 * (at - start)
    return words


@kernel(_nrt=False)
def encode_values(words: Array, masks: Array, whole: bool, to: Slots) -> None:
    """With `whole`, the value itself picks the filter's bits, since a category is equal or not."""
    for row in range(len(words)):
        to.words[row, to.word] = words[row]
        to.atoms[to.atom, row] = _atom(words[row], to.salt)
        picks = mix(words[row])
        for pick in range(5 if whole and words[row] else 0):
            for half in range(PART_WORDS):
                to.parts[row, to.part, half] |= masks[picks >> 12 * pick & BIGRAMS - 1, half]


@kernel(_nrt=False)
def add_bigrams(text: Text, masks: Array, filters: Array, part: int) -> None:
    """Set the bits of each value's bigrams, padded with a space at each end."""
    for row in range(len(filters)):
        previous, low, high = 0, np.uint64(0), np.uint64(0)
        for at in range(text.offsets[row], text.offsets[row + 1] + 1):
            letter = SYMBOLS[text.data[at]] if at < text.offsets[row + 1] else 0
            if previous or letter:
                low, high = low | masks[previous << 6 | letter, 0], high | masks[previous << 6 | letter, 1]
            previous = letter
        filters[row, part, 0], filters[row, part, 1] = low, high


@kernel
def lay_out(parts: Array, starts: Array, words: int) -> Array:
    """One filter of `words` words a record, with part p set from bit `starts[p]` on, wrapping round."""
    filters = np.zeros((len(parts), words), np.uint64)
    for part in range(len(starts)):
        shift, first = np.uint64(starts[part] % 64), starts[part] // 64
        one, two, three, back = first % words, (first + 1) % words, (first + 2) % words, np.uint64(63) - shift
        for row in range(len(parts)):
            low, high = parts[row, part, 0], parts[row, part, 1]
            filters[row, one] |= low << shift
            filters[row, two] |= high << shift | low >> back >> np.uint64(1)
            filters[row, three] |= high >> back >> np.uint64(1)
    return filters
