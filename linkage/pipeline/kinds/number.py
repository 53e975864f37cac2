"""A measurement, such as a birth weight, that two records may give a little differently."""

from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkage.pipeline.errors import Message
from linkage.pipeline.kinds.kind import Aspect, Habits, Kin, Kind, Pairs, Trait
from linkage.pipeline.shared.bloom import Slots
from linkage.pipeline.shared.results import Array
from linkage.pipeline.spec import TOP_SCORE, Field

Level = IntEnum("Level", "EXACT NEAR FAR DIFFERENT")
TOLERANCE = 0.02  # as a share of the value: a weight of 3 kg, rounded to 100 g
_FAR = 5  # tolerances


def read_decimals(values: pa.Array) -> Array:
    """With a point or a comma; NaN for anything else."""
    plain = pc.replace_substring(values, ",", ".")
    numbers = pc.if_else(pc.match_substring_regex(plain, r"^-?\d{1,15}(\.\d+)?$"), plain, None)
    return np.array(numbers.cast(pa.float64()))


class Number(Kind):
    key, title = "number", Message("Number (with a tolerance)")
    numbers = 1  # in thousandths
    aspects = (
        Aspect(list(Level), Kin.NOBODY, marks={Kin.ALL: Level.FAR}),
    )  # Twins are alike, but not equal.

    def read_numbers(self, values: pa.Array) -> Array:
        return read_decimals(values)

    def clean(self, field: Field, values: pa.Array, habits: Habits) -> pa.Array:
        numbers = self.read_numbers(values).round(3)
        unknown = np.isnan(numbers) | np.isin(
            numbers, self.read_numbers(pa.array(field.missing, pa.string()))
        )
        return pc.if_else(unknown, "", pa.array(numbers).cast(pa.string()))

    def encode(self, values: pa.Array, to: Slots) -> None:
        to.numbers[:, 0] = np.nan_to_num(read_decimals(values) * 1000).round()
        super().encode(pc.replace_substring(pc.replace_substring(values, ".", "P"), "-", "M"), to)

    def unequal(self, trait: Trait, pairs: Pairs) -> Array | int:
        if pairs.concealed:
            return Level.DIFFERENT.value
        ((a,), (b,)), given = pairs.numbers(trait), trait.fields[0].tolerance
        gap, tolerance = abs(a - b), TOLERANCE * np.maximum(abs(a), abs(b)) if given is None else 1000 * given
        return np.asarray(Level.NEAR + (gap > tolerance) + (gap > _FAR * tolerance))

    def compare(self, trait: Trait, pairs: Pairs) -> None:
        super().compare(trait, pairs)
        levels = pairs.levels[:, trait.aspect]
        for dice in (pairs.dice[:, trait.part], pairs.similarity[trait.fields[0].name]):
            dice[:] = np.array([-1, TOP_SCORE, 9000, 5000, 0])[levels]


class BirthWeight(Number):
    key, title = "birth_weight", Message("Birth weight")
    heading = title
    headers = {
        "birth_weight": r"(?:birth ?|b)?(?:weight|wt)(?: \w*g\w*)?|bw|dbwt|peso(?: ?(?:ao )?nasc\w*| rn)?"
    }
    values = r"[3-9]\d\d|[1-5]\d{3}(\.0)?|[0-5][.,]\d+"

    def read_numbers(self, values: pa.Array) -> Array:
        """In grams."""
        weights = read_decimals(values)
        weights[weights < 10] *= 1000
        return np.where((weights > 0) & (weights < 9000), weights, np.nan)


KINDS = (Number(), BirthWeight())
