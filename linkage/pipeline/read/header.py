"""Find where a table starts, below any title, in the first rows of a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from linkage.pipeline.kinds.headers import meaning
from linkage.pipeline.read.table import unique_names

FIRST_ROWS = 100

_NUMBER_OR_DATE = re.compile(r"\d[\d\s./:T-]*")
_SERIAL = re.compile(r"[A-Za-z]\d{3,}")

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Header:
    names: list[str]  # blank where the file names no column
    rows_above_data: int


def usual_width(rows: Rows) -> tuple[int, int]:
    """The commonest number of cells in the rows that have several, and how many rows have it."""
    widths = Counter(len(row) for row in rows if len(row) > 1 and _filled(row))
    return max(widths.items(), key=lambda item: (item[1], item[0]), default=(1, 0))


def find_header(rows: Rows, known: Sequence[str] = ()) -> Header:
    """The header is the first row that is about as full as the fullest; titles and notes are not.

    A row whose cells are the `known` names of the columns stays the header, however like a record it is.
    """
    width, _ = usual_width(rows)
    fullest = max((_filled(row) for row in rows if len(row) == width), default=0)
    full = [place for place, row in enumerate(rows) if 2 * _filled(row) > fullest]
    if not full:
        return Header([], 0)
    place = next(place for place in full if len(rows[place]) == width)
    if _is_data(rows[place], rows[place + 1 :]):
        if place == full[0]:
            return Header([""] * width, place)
        place = full[0]
    elif place == full[0] and unique_names(rows[place]) != list(known) and _is_like_the_rest(rows, place):
        return Header([""] * width, place)
    elif place != full[0] and abs(len(rows[full[0]]) - width) == 1 and _shares_values(rows, place):
        place = full[0]
    return Header(list(rows[place]), place + 1)


def _filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def _is_data(row: Sequence[str], below: Rows) -> bool:
    """Whether the row has numbers or dates wherever the rows below it do: a header has words there."""
    alike = []
    for place, cell in enumerate(row):
        values = [other[place].strip() for other in below if place < len(other) and other[place].strip()]
        for form in (_NUMBER_OR_DATE, _SERIAL) if cell.strip() else ():
            if 2 * sum(bool(form.fullmatch(value)) for value in values) > len(values):
                alike.append(bool(form.fullmatch(cell.strip())))
    return bool(alike) and all(alike)


def _is_like_the_rest(rows: Rows, place: int) -> bool:
    """Whether half the row's cells have a word that comes again lower in its column, as names and towns do.

    A header's do so only by chance (`name` above `no name`), so each cell that we know as one counts against.
    """
    row = rows[place]
    below = [other for other in rows[place + 1 :] if other != row]  # files joined end to end repeat theirs
    cells = [(cell, [other[at] for other in below if at < len(other)]) for at, cell in enumerate(row)]
    recurring = sum(
        bool(_words(cell) & _words(" ".join(lower))) and not _is_stem(cell, lower) for cell, lower in cells
    )
    known = (meaning(cell) is not None and cell not in lower for cell, lower in cells)
    return 2 * recurring >= _filled(row) and recurring > sum(known)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def _is_stem(cell: str, lower: list[str]) -> bool:
    """`ward` above `ward 1` and `ward 2`."""
    return cell not in lower and all(_words(cell) <= _words(value) for value in lower if value.strip())


def _shares_values(rows: Rows, place: int) -> bool:
    """Whether a cell of the row comes again lower in its column, as a header's would not."""
    return any(
        cell.strip() and cell == other
        for row in rows[place + 1 :]
        for cell, other in zip(rows[place], row, strict=False)
    )
