"""Lines up two values as typed, so that the characters that differ stand over each other."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

LONGEST_ALIGNED = 200  # characters; alignment is quadratic
MOST_MISSPELT = 1 / 3  # of a word's letters; past that it is another word
MASK_SAME, MASK_DIFFERENT = "•", "×"


@dataclass(frozen=True)
class Piece:
    """A stretch of both values. Case and accents are not differences."""

    top: str
    bottom: str
    differs: bool
    words: bool = False  # the stretch is whole words, none of which resembles one that it faces

    def masked(self) -> "Piece":
        sign = MASK_DIFFERENT if self.differs else MASK_SAME
        return Piece(mask(self.top, sign), mask(self.bottom, sign), self.differs)


def mask(text: str, sign: str = MASK_SAME) -> str:
    return re.sub(r"\S", sign, text)


def _folded(text: str) -> str:
    """One character for each of the text's."""
    return "".join(unicodedata.normalize("NFD", letter)[0].upper()[0] for letter in text)


def _opcodes(top: Sequence[str], bottom: Sequence[str]) -> Iterator[tuple[bool, slice, slice]]:
    for action, *ends in SequenceMatcher(None, top, bottom, autojunk=False).get_opcodes():
        yield action != "equal", slice(*ends[:2]), slice(*ends[2:])


def _by_letter(top: str, bottom: str) -> list[Piece]:
    if len(top) == len(bottom) and not any(map(str.isalpha, top + bottom)):  # digits keep their places
        return [Piece(x, y, x != y) for x, y in zip(top, bottom, strict=True)]
    return [Piece(top[x], bottom[y], differs) for differs, x, y in _opcodes(_folded(top), _folded(bottom))]


def _alike(one: str, other: str) -> bool:
    """Whether two folded words could be one word: misspelt, cut short, or reduced to its initial."""
    if one.startswith(other.rstrip(".")) or other.startswith(one.rstrip(".")):
        return True
    longest = max(len(one), len(other))
    if not set(one).intersection(other) or abs(len(one) - len(other)) > longest / 2:
        return False
    shared = sum(x.stop - x.start for differs, x, _ in _opcodes(one, other) if not differs)
    return longest - shared <= max(1, longest * MOST_MISSPELT)


def align(top: str, bottom: str) -> list[Piece]:
    """Words are paired before letters, which keeps different words from sharing stray letters."""
    top, bottom = (unicodedata.normalize("NFC", " ".join(value.split())) for value in (top, bottom))
    if max(len(top), len(bottom)) > LONGEST_ALIGNED:
        return [Piece(top, bottom, _folded(top) != _folded(bottom), words=True)]
    if not any(map(str.isalpha, top + bottom)):
        return _by_letter(top, bottom)
    words, facing = ([f"{word} " for word in value.split()] for value in (top, bottom))
    keys, others = _folded(top).split(" ")[: len(words)], _folded(bottom).split(" ")[: len(facing)]
    spare = [key for key in keys if key not in others]
    others = [x if x in keys else next((key for key in spare if _alike(key, x)), x) for x in others]
    pieces = []
    for differs, x, y in _opcodes(keys, others):
        if differs:
            pieces.append(Piece("".join(words[x]), "".join(facing[y]), True, words=True))
        else:
            pieces += [piece for pair in zip(words[x], facing[y], strict=True) for piece in _by_letter(*pair)]
    return pieces
