"""Lines up two values as typed, so that the characters that differ stand over each other."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

LONGEST_ALIGNED = 200  # characters; alignment is quadratic
LEAST_ALIKE = 0.5  # below this, two words are different words rather than one misspelt
MASK_SAME, MASK_DIFFERENT = "•", "×"


@dataclass(frozen=True)
class Piece:
    """A stretch of both values. Case and accents are not differences."""

    top: str
    bottom: str
    differs: bool

    def masked(self) -> "Piece":
        sign = MASK_DIFFERENT if self.differs else MASK_SAME
        return Piece(mask(self.top, sign), mask(self.bottom, sign), self.differs)


def mask(text: str, sign: str = MASK_SAME) -> str:
    return re.sub(r"\S", sign, text)


def _folded(text: str) -> str:
    """One character for each of the text's."""
    return "".join(unicodedata.normalize("NFD", letter)[0].upper()[0] for letter in text)


def _stretches(top: Sequence[str], bottom: Sequence[str]) -> Iterator[Piece]:
    matcher = SequenceMatcher(None, [*map(_folded, top)], [*map(_folded, bottom)], autojunk=False)
    for action, top_from, top_to, bottom_from, bottom_to in matcher.get_opcodes():
        yield Piece("".join(top[top_from:top_to]), "".join(bottom[bottom_from:bottom_to]), action != "equal")


def _by_place(top: str, bottom: str) -> list[Piece]:
    return [Piece(x, y, _folded(x) != _folded(y)) for x, y in zip(top, bottom, strict=True)]


def _by_letter(top: str, bottom: str) -> list[Piece]:
    pieces = list(_stretches(top, bottom))
    shared = sum(len(piece.top.strip()) for piece in pieces if not piece.differs)
    if shared < LEAST_ALIKE * min(len(top.strip()), len(bottom.strip())):
        return [Piece(top, bottom, True)]
    return pieces


def align(top: str, bottom: str) -> list[Piece]:
    """Whole words are matched first, which keeps a dropped surname from scattering stray letters."""
    top, bottom = (unicodedata.normalize("NFC", " ".join(value.split())) for value in (top, bottom))
    if max(len(top), len(bottom)) > LONGEST_ALIGNED:
        return [Piece(top, bottom, _folded(top) != _folded(bottom))]
    if len(top) == len(bottom) and not any(map(str.isalpha, top + bottom)):
        return _by_place(top, bottom)
    pieces = []
    for piece in _stretches(*([f"{word} " for word in value.split()] for value in (top, bottom))):
        pieces += _by_letter(piece.top, piece.bottom) if piece.differs else [piece]
    return pieces
