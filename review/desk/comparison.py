"""Two records side by side, one field at a time, as a reviewer is allowed to see them."""

import re
from dataclasses import dataclass

import pyarrow as pa
from django.db.models import TextChoices
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext_lazy as _

from linkage.pipeline.spec import TOP_SCORE, Field, Kind
from review.desk.differences import Piece, align

CLOSE = 7_500  # the Dice from which two values other than names are called similar
# Files code these in different ways (1 and M, six digits and seven), so the engine says whether they agree.
CODED = {Kind.SEX, Kind.MUNICIPALITY, Kind.CATEGORY, Kind.DATE, Kind.YEAR, Kind.MONTH, Kind.DAY}
ALL_OR_NOTHING = {Kind.SEX, Kind.MUNICIPALITY, Kind.CATEGORY}
WIDE = {Kind.FULL_NAME, Kind.MOTHER_NAME, Kind.OTHER_NAME, Kind.TEXT}
NAMES = {kind for kind in Kind if kind.endswith("name")}


class Finding(TextChoices):
    SAME = "same", _("Same")
    SIMILAR = "similar", _("Similar")
    DIFFERENT = "different", _("Different")
    MISSING = "missing", _("Missing")


@dataclass(frozen=True)
class Compared:
    """One field. The top value is B's and the bottom one the candidate's; encoded runs have neither."""

    name: str
    title: str
    wide: bool
    finding: Finding
    similarity: int | None  # percent, for encoded runs only
    pieces: list[Piece]
    masked: bool
    typed: tuple[str, str] | None  # where the pieces are dates that were rewritten to line up

    def top(self) -> SafeString:
        return _marked([(piece.top, piece.bottom, piece.differs) for piece in self.pieces])

    def bottom(self) -> SafeString:
        return _marked([(piece.bottom, piece.top, piece.differs) for piece in self.pieces])

    def alone(self) -> SafeString:
        """The bottom value without the gaps that line it up."""
        return _marked([(piece.bottom, "", piece.differs) for piece in self.pieces])


def _marked(stretches: list[tuple[str, str, bool]]) -> SafeString:
    """Each stretch is padded to the width of the one facing it. Empty if the value is."""
    if not any(text for text, _facing, _differs in stretches):
        return SafeString()
    html, last = [], max((place for place, (text, *_rest) in enumerate(stretches) if text.strip()), default=0)
    for place, (text, facing, differs) in enumerate(stretches):
        word = text.rstrip() or text
        html.append(f"<mark>{escape(word)}</mark>{text[len(word) :]}" if differs and text else escape(text))
        if differs and place < last and len(facing) > len(text):
            html.append(f'<span class="gap" aria-hidden="true">{"·" * (len(facing) - len(text))}</span>')
    return mark_safe("".join(html))


def compare(field: Field, title: str, values: tuple[str, str] | None, dice: int, masked: bool) -> Compared:
    """`dice` is the engine's, and negative where either value is missing."""
    top, bottom = values or ("", "")
    if field.kind is Kind.DATE and values and dice >= 0:
        top, bottom = _in_one_layout(field, top, bottom)
    typed = values if (top, bottom) != values and not masked else None
    if dice < 0:
        finding, pieces = Finding.MISSING, [Piece(top, bottom, False)]
    elif dice == TOP_SCORE and (field.kind in CODED or not values):
        finding, pieces = Finding.SAME, [Piece(top, bottom, False)]
    elif field.kind in ALL_OR_NOTHING:
        finding, pieces = Finding.DIFFERENT, [Piece(top, bottom, True)]
    else:
        pieces = align(top, bottom)
        similar = dice >= CLOSE
        if values and field.kind in NAMES:
            # Dice would call two siblings' names similar, and a name that lost two surnames different.
            similar = not any(piece.words and piece.top and piece.bottom for piece in pieces)
        finding = Finding.SIMILAR if similar else Finding.DIFFERENT
        if values and not any(piece.differs for piece in pieces):
            finding = Finding.SAME
    if masked:
        # The length of a code, such as FEMININO or MASCULINO, would give it away.
        fixed = field.kind in ALL_OR_NOTHING
        pieces = [Piece(top and "...", bottom and "...", pieces[0].differs)] if fixed else pieces
        pieces = [piece.masked() for piece in pieces]
    similarity = None
    if values is None and dice >= 0:  # Two unequal codes share some bits by chance, which means nothing.
        similarity = 0 if field.kind in ALL_OR_NOTHING and dice < TOP_SCORE else dice // 100
    return Compared(field.name, title, field.kind in WIDE, finding, similarity, pieces, masked, typed)


def _in_one_layout(field: Field, top: str, bottom: str) -> tuple[str, str]:
    """14041999 cannot be read against 1999-04-14, so dates typed in two ways are shown in one."""
    if field.layout_a == field.layout_b and re.sub(r"\d", "0", top) == re.sub(r"\d", "0", bottom):
        return top, bottom
    from linkage.pipeline.clean.dates import (  # Loads Numba, which most desks never need.
        read_dates,
        show_dates,
    )

    top, bottom = (
        show_dates(read_dates(pa.array([text]), layout or "dmy"))[0].as_py() or text
        for text, layout in ((top, field.layout_b), (bottom, field.layout_a))
    )
    return top, bottom
