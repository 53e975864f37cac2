"""A date, in one column or as a year, a month and a day."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkage.pipeline.errors import Message
from linkage.pipeline.kinds.code import CODE
from linkage.pipeline.kinds.date.comparing import Level, encode_dates, levels_of
from linkage.pipeline.kinds.date.reading import (
    find_fillers,
    layout_votes,
    read_dates,
    read_numbers,
    settle_layout,
    show_dates,
)
from linkage.pipeline.kinds.header_words import BIRTH
from linkage.pipeline.kinds.kind import EXACT, Aspect, Habits, Kin, Kind, Pairs, Sampled, Trait, Typed
from linkage.pipeline.shared.bloom import Slots
from linkage.pipeline.shared.results import Array
from linkage.pipeline.shared.text import bytes_of
from linkage.pipeline.spec import DATE_LAYOUTS, Field


class Date(Kind):
    key, title = "date", Message("Date")
    headers = {
        "birth_date": rf"(?:(?:date?(?:of)?|data(?:de)?|dta?|d|fecha) ?)?(?!b$){BIRTH}(?: ?(?:date|dt))?"
        r"|birthday|bdate|d o b|dn|geburtsdatum"
    }
    lifelong, exact, even, has_layout = True, False, True, True
    words = 4  # the whole, year, month, day
    atoms = {"": "ymd", "year": "y", "month": "m", "day": "d", "day_month": "md"}
    paper_bits, variety = 40, 10_000
    aspects = (Aspect(list(Level), Kin.TWIN, telling=(Level.SAME_YEAR, Level.TWO_SLIPS, Level.DIFFERENT)),)

    def survey(self, field: Field, sampled: Sampled) -> Habits:
        values, column = sampled.records[field.name], field.columns(sampled.side)[0]
        layout = settle_layout(layout_votes(values), field.layout(sampled.side), sampled.file, column)
        return {"layout": layout, "fillers": find_fillers(read_dates(values, layout), sampled)}

    def dates(self, field: Field, values: pa.Array, habits: Habits) -> Array:
        """YYYYMMDD as integers; 0 for what is missing, impossible or a filler."""
        dates, declared = read_dates(values, habits["layout"]), pa.array(field.missing, pa.string())
        if fillers := [*habits["fillers"], *read_dates(declared, habits["layout"])]:
            dates[np.isin(dates, fillers)] = 0
        return dates

    def clean(self, field: Field, values: pa.Array, habits: Habits) -> pa.Array:
        return show_dates(self.dates(field, values, habits))

    def unreadable(self, values: pa.Array, habits: Habits) -> int:
        return int((read_dates(values, habits["layout"]) == 0).sum())

    def lined_up(self, field: Field, a: str, b: str) -> tuple[str, str]:
        """14041999 cannot be read against 1999-04-14, so dates typed in two ways are shown in one."""
        if field.layout_a == field.layout_b and re.sub(r"\d", "0", a) == re.sub(r"\d", "0", b):
            return a, b
        a, b = (
            show_dates(read_dates(pa.array([text]), layout or "dmy"))[0].as_py() or text
            for text, layout in ((a, field.layout_a), (b, field.layout_b))
        )
        return a, b

    def read(self, trait: Trait, typed: Typed) -> Array:
        """int32[3, n]: year, month and day, 0 where missing."""
        numbers = np.zeros((3, len(typed.records)), np.int32)
        for field in trait.fields:
            values = typed.records[field.name]
            if field.kind in _PIECES:
                numbers[list(_PIECES).index(field.kind)] = _PIECES[field.kind].numbers(field, values)
            else:
                numbers[0], month_day = np.divmod(self.dates(field, values, typed.habits[field.name]), 10_000)
                numbers[1], numbers[2] = np.divmod(month_day, 100)
        return numbers

    def as_text(self, values: Array) -> pa.Array:
        return _digits(np.array([10_000, 100, 1]) @ values)

    def encode(self, values: Array, to: Slots) -> None:
        encode_dates(values, to)

    def compare(self, trait: Trait, pairs: Pairs) -> None:
        super().compare(trait, pairs)
        levels = pairs.levels[:, trait.aspect]
        np.copyto(
            levels, levels_of(pairs.a, pairs.b, pairs.dice, trait.word, trait.part), where=levels != EXACT
        )


class Piece(Kind):
    """The first year, month and day of a spec make one date. Any further one is compared as a code."""

    lifelong, exact = True, False

    def __init__(self, key: str, title: Message, header: str) -> None:
        self.key, self.title, self.headers = key, title, {f"birth_{key}": header}

    def numbers(self, field: Field, values: pa.Array) -> Array:
        numbers, fillers = read_numbers(values), [*read_numbers(pa.array(field.missing, pa.string()))]
        if self is not YEAR:
            fillers.append(99)
        elif (whole := np.diff(bytes_of(values).offsets) > len("1999.0")).any():
            # The other file may have only the year, and this one the whole date.
            years = [read_dates(values, layout) // 10_000 for layout in DATE_LAYOUTS]
            numbers[whole] = np.select([year > 0 for year in years], years)[whole]
        numbers[np.isin(numbers, fillers)] = 0
        return numbers

    def clean(self, field: Field, values: pa.Array, habits: Habits) -> pa.Array:
        return _digits(self.numbers(field, values))

    def unreadable(self, values: pa.Array, habits: Habits) -> int:
        return int(pc.match_substring_regex(values, r"\d").false_count)

    def gather(self, field: Field, fields: Sequence[Field]) -> Trait:
        firsts = tuple(each for key in _PIECES for each in [f for f in fields if f.kind == key][:1])
        return Trait("date", DATE, firsts) if field in firsts else Trait(field.name, CODE, (field,))


def _digits(numbers: Array) -> pa.Array:
    return pc.if_else(numbers > 0, pa.array(numbers).cast(pa.string()), "")


DATE = Date()
YEAR = Piece("year", Message("Year"), rf"{BIRTH} ?(?:year|yr|y|ano|yyyy)|(?:year|yr|ano|an) ?{BIRTH}|yob")
MONTH = Piece("month", Message("Month"), rf"{BIRTH} ?(?:month|mon|mo|m|mes|mm)|(?:month|mes) ?{BIRTH}|mob")
DAY = Piece("day", Message("Day"), rf"(?:{BIRTH} |b|dob)(?:day|d|dia|dd)|(?:day|dia) ?{BIRTH}")
_PIECES = {piece.key: piece for piece in (YEAR, MONTH, DAY)}
KINDS = (YEAR, MONTH, DAY, DATE)
