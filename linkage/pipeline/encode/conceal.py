"""Replaces everything in encoded records that is not already keyed, so that they can be handed over."""

from dataclasses import replace
from hashlib import shake_256

import numpy as np

from compute.jit import frozen, kernel
from linkage.pipeline.encode.records import Encoded
from linkage.pipeline.kinds import own_name, traits_of
from linkage.pipeline.kinds.name import MADE_UP
from linkage.pipeline.shared.bloom import bigram_masks
from linkage.pipeline.shared.results import Array
from linkage.pipeline.shared.words import LONG, NINE
from linkage.pipeline.spec import Method, Spec


def conceal(records: Encoded, spec: Spec, key: bytes) -> Encoded:
    """Under `full` only the record's one filter, and the shared key, are kept."""
    shared = keyed_hashes(records.key, key, "key")
    if own_name(traits_of(spec)):  # Nobody could see that a name is made up, so such a record is left blank.
        rows = records.numbers[:, MADE_UP] > 0
        records.parts[rows] = records.words[rows] = records.whole[rows] = records.atoms[:, rows] = 0
    if spec.method is Method.FULL:
        empty = {"parts": records.parts[:, :0], "words": records.words[:, :0], "atoms": records.atoms[:0]}
        return replace(records, **empty, key=shared)
    words = np.empty_like(records.words)
    masks = frozen(bigram_masks(key, "words", 63, 1)[:, 0], np.int64)
    for number, trait in enumerate(traits_of(spec)):
        filtered = trait.word + trait.kind.spelt
        names, others = slice(trait.word, filtered), slice(filtered, trait.words.stop)
        words[:, names] = _word_filters(frozen(records.words[:, names]), masks)
        words[:, others] = keyed_hashes(records.words[:, others], key, f"words {number}")
    atoms = np.where(records.atoms != 0, keyed_hashes(records.atoms, key, "atoms") & 0x7FFFFFFF | 1, 0)
    return replace(records, words=words, atoms=atoms.astype(np.int32), key=shared)


def keyed_hashes(values: Array, key: bytes, label: str) -> Array:
    """SipHash-2-4 of each value that is not 0, under a key derived for this label."""
    halves = np.frombuffer(
        shake_256(len(key).to_bytes(8) + key + b"hash " + label.encode()).digest(16), "<u8"
    )
    hashes = siphash(frozen(values, np.int64).ravel().view(np.uint64), halves[0], halves[1]).view(np.int64)
    return np.where(values != 0, hashes.reshape(values.shape), 0)


@kernel(inline="always")
def _turn(value: np.uint64, bits: int) -> np.uint64:
    return value << np.uint64(bits) | value >> np.uint64(64 - bits)


@kernel
def siphash(values: Array, low: np.uint64, high: np.uint64) -> Array:
    """SipHash-2-4 (Aumasson and Bernstein, 2012) of eight-byte messages."""
    hashes = np.empty(len(values), np.uint64)
    for index, value in enumerate(values):
        a, b = low ^ np.uint64(0x736F6D6570736575), high ^ np.uint64(0x646F72616E646F6D)
        c, d = low ^ np.uint64(0x6C7967656E657261), high ^ np.uint64(0x7465646279746573)
        for stage, block in enumerate((value, np.uint64(8 << 56), np.uint64(0))):
            c, d = c ^ np.uint64(0xFF * (stage == 2)), d ^ block
            for _ in range(4 if stage == 2 else 2):
                a, c = a + b, c + d
                b, d = _turn(b, 13) ^ a, _turn(d, 16) ^ c
                a, c = _turn(a, 32) + d, c + b
                b, d = _turn(b, 17) ^ c, _turn(d, 21) ^ a
                c = _turn(c, 32)
            a ^= block
        hashes[index] = a ^ b ^ c ^ d
    return hashes


@kernel
def _word_filters(words: Array, masks: Array) -> Array:
    """A Bloom filter of each word's bigrams and letters. The letters keep a transposition near."""
    filters = np.zeros(words.shape, np.int64)
    for row in range(len(words)):
        for slot in range(words.shape[1]):
            word, previous, bits = words[row, slot], 0, 0
            if word >= LONG:
                word, bits = word & NINE, masks[62 << 6 | word >> 54 & 63]
            while word:
                letter, word = word & 63, word >> 6
                bits |= masks[previous << 6 | letter] | masks[63 << 6 | letter]
                if previous and not word:  # An initial has no end, so that its bits lie within the word's.
                    bits |= masks[letter << 6]
                previous = letter
            filters[row, slot] = bits
    return filters
