"""Undoes what spreadsheets and data frames do to codes that they take for numbers."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_EXPONENT = r"^(?P<lead>\d)[.,]?(?P<rest>\d{0,17})[eE]\+(?P<power>0?\d|1[0-7])$"
_MOST_ZEROS = 3  # A code ends in more zeros than this only by rounding.


def whole_numbers(values: pa.Array) -> pa.Array:
    """2927408.0 and 2.927408E+06 are 2927408. A code rounded to 1.23E+10 is lost, and becomes ""."""
    if pc.ends_with(values, ".0").true_count:
        values = pc.replace_substring_regex(values, r"^(\d+)\.0$", r"\1")
    if not pc.match_substring(values, "+").true_count:
        return values
    parts = pc.extract_regex(values, _EXPONENT)
    lead, rest, power = parts.filter(parts.is_valid()).flatten()
    zeros = power.cast(pa.int32()).to_numpy() - pc.binary_length(rest).to_numpy()
    digits = pc.binary_join_element_wise(lead, rest, pc.binary_repeat("0", np.maximum(zeros, 0)), "")
    whole = pc.if_else(zeros > _MOST_ZEROS, "", digits)
    return pc.replace_with_mask(values, parts.is_valid(), whole)


def mostly_rounded(values: pa.Array) -> bool:
    given = values.filter(pc.not_equal(values, ""))
    return bool(2 * pc.equal(whole_numbers(given), "").true_count > len(given))
