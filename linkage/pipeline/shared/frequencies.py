"""How common each value is, from a sample of both files."""

from typing import NamedTuple

import numpy as np

from compute.jit import kernel
from linkage.pipeline.shared.hashing import Counts, count, count_of
from linkage.pipeline.shared.results import Array
from linkage.pipeline.traits import GIVEN, LAST, SUFFIX, Role, Trait

# The chance that two strangers agree, as assumed until the files say otherwise.
_USUAL_AGREEMENT = {Role.NAME: 5e-3, Role.RELATIVE: 5e-3, Role.DATE: 1e-4, Role.SEX: 0.5,
                    Role.CATEGORY: 0.05, Role.CODE: 1e-3, Role.TEXT: 1e-3}  # fmt: skip
_SLOT_SALT = 0x1B873593CC9E2D51


class Frequencies(NamedTuple):
    """Arrays are indexed by word slot. A name has three vocabularies: GIVEN; LAST, for all its other
    words; and SUFFIX, for given name and surname together.

    A value seen c times in other records has the share `unseen + step * c`. That is a linear empirical
    Bayes estimate: Good-Turing for c = 0, with the slope that makes the mean come out at `agreement`.
    So names are taken at their counts, and dates, which are nearly uniform, are shrunk to the mean.
    """

    table: Counts
    unseen: Array
    step: Array
    agreement: Array  # the chance that two strangers agree
    later_words: Array  # how many words follow the given name, on average
    sampled: Counts  # the content hashes of the records counted


@kernel(inline="always")
def seen_share(frequencies: Frequencies, slot: int, word: int, own: int) -> float:
    """`step * c`, leaving out the `own` occurrences that come from the pair being judged."""
    return frequencies.step[slot] * max(count_of(frequencies.table, word + slot * _SLOT_SALT) - own, 0)


def given_and_last(words: Array, trait: Trait) -> Array:
    given, last = words[:, trait.word + GIVEN], words[:, trait.word + LAST]
    return np.where((given != 0) & (last != 0), given * _SLOT_SALT + last, 0)


def name_shares(frequencies: Frequencies, words: Array, trait: Trait) -> Array:
    """The share of sampled records with each record's given name and surname; NaN if it lacks either."""
    slot, names = trait.word + SUFFIX, given_and_last(words, trait)
    seen = np.maximum(frequencies.table.of(names + np.array([slot]) * _SLOT_SALT), 1)
    return np.where(names != 0, seen / frequencies.sampled.counts.sum(), np.nan).astype(np.float32)


def measure(traits: tuple[Trait, ...], one_file: Array, both: Array, content: Array) -> Frequencies:
    """From the words of distinct records: of `both` files, whose hashes are `content`, and of `one_file`.

    The spread of values is read from the one file, where true pairs cannot pass for chance agreement.
    """
    slots = both.shape[1]
    unseen, step, agreement, later_words = (np.ones(slots) for _ in range(4))
    keys, times = [np.empty(0, np.int64)], [np.empty(0, np.int32)]
    for trait in traits:
        for (slot, own), (_, pooled) in zip(
            *(_vocabularies(words, trait) for words in (one_file, both)), strict=True
        ):
            _, counts = _distinct(own)
            size, once, twice = counts.sum(), (counts == 1).sum(), (counts == 2).sum()
            repeats, pairs = (counts * (counts - 1.0)).sum() / 2, size * (size - 1.0) / 2
            agreement[slot] = (repeats + 1) / (pairs + 1 / _USUAL_AGREEMENT[trait.role])
            unseen[slot] = min(agreement[slot], (2 * twice + 1) / (once + 1) / (size + 1))
            values, counts = _distinct(pooled)
            step[slot] = max(1 - unseen[slot] / agreement[slot], 0.3) / (counts.sum() + 1)
            keys.append(values + np.array([slot]) * _SLOT_SALT)
            times.append(counts)
        if trait.is_name:
            later = both[:20_000, trait.word + 1 : trait.word + SUFFIX] != 0
            later_words[trait.word] = (later.sum() + 1) / (later[:, -1].sum() + 1)
    table = count(np.concatenate(keys), np.concatenate(times))
    return Frequencies(table, unseen, step, agreement, later_words, count(content))


def _vocabularies(words: Array, trait: Trait) -> list[tuple[int, Array]]:
    found = [(trait.word, words[:, trait.word])]
    if trait.is_name:
        rest = words[:, trait.word + 1 : trait.word + SUFFIX]
        found.append((trait.word + LAST, rest[rest != 0]))
    if trait.role is Role.NAME:
        found.append((trait.word + SUFFIX, given_and_last(words, trait)))
    return found


def _distinct(values: Array) -> tuple[Array, Array]:
    distinct, counts = np.unique(values[values != 0], return_counts=True)
    return distinct, counts.astype(np.int32)
