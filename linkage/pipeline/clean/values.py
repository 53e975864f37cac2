"""Cleans each kind of field. A missing value, however it was written, becomes ""."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from compute.jit import kernel
from linkage.pipeline.clean.dates import read_dates, read_numbers, show_dates
from linkage.pipeline.clean.survey import Survey
from linkage.pipeline.shared.results import Array
from linkage.pipeline.shared.spreadsheets import whole_numbers
from linkage.pipeline.shared.text import Text, bytes_of, fold
from linkage.pipeline.spec import DATE_LAYOUTS, Field, Kind
from linkage.pipeline.traits import DATE_PIECES

PLACEHOLDERS = (
    *(f"{stem}{end}" for end in "OA" for stem in (
        "IGNORAD", "NAO INFORMAD", "N INFORMAD", "DESCONHECID", "NAO DECLARAD", "NAO IDENTIFICAD",
        "NAO PREENCHID", "INDETERMINAD", "MAE IGNORAD", "MAE DESCONHECID", "PAI DESCONHECID", "NOME IGNORAD",
    )),
    "IGN", "NAO CONSTA", "NADA CONSTA", "NAO SABE", "NAO TEM", "NAO SE APLICA", "SEM INFORMACAO",
    "SEM INFORMACOES", "SEM INF", "SEM NOME", "SEM REGISTRO", "SEM IDENTIFICACAO", "EM BRANCO", "INDIGENTE",
    "NULL", "NONE", "N A", "N I", "N D", "UNKNOWN", "UNK", "NOT KNOWN", "NOT STATED", "NOT GIVEN",
    "NOT AVAILABLE", "NO NAME", "MISSING", "XXX", "XXXX", "XXXXX",
)  # fmt: skip
# These are real given names and surnames too.
_SHORT_PLACEHOLDERS = ("NA", "NAN", "NIL", "NI", "0")
_NEWBORN = (
    r"^(RN ?(\d|I+)?|RECEM NASCID[OA]|NATIMORT[OA]|BABY( BOY| GIRL)?( OF)|FILH[OA] D[AE])( D[AE])?( |$)"
)
_NEWBORN_STARTS = ("RN", "RE", "NA", "BA", "FI")
_WHOLE_NAMES = (Kind.FULL_NAME, Kind.MOTHER_NAME, Kind.OTHER_NAME)


def clean_text(field: Field, values: pa.Array, survey: Survey) -> pa.Array:
    """Any field's cleaned values, as text."""
    if field.kind is Kind.DATE:
        return show_dates(clean_dates(field, values, survey))
    if field.kind in DATE_PIECES:
        numbers = clean_numbers(field, values)
        return pc.if_else(numbers > 0, pa.array(numbers).cast(pa.string()), "")
    if field.kind is Kind.FULL_NAME:
        return clean_full_name(field, values)[0]
    if field.kind is Kind.SEX:
        sexes = survey.sexes[field.name]
        folded = _known(fold(values), field)
        meaning = pa.array(sexes.values(), pa.string()).take(
            pc.index_in(folded, pa.array(sexes, pa.string()))
        )
        return pc.coalesce(meaning, folded) if meaning.null_count else meaning
    if field.kind is Kind.MUNICIPALITY:
        return _municipality(values, field)
    if field.kind is Kind.CODE:
        return clean_code(values, field.missing)
    if field.kind in (Kind.CATEGORY, Kind.TEXT):
        return _known(fold(whole_numbers(values)), field)
    return _known(_fold_name(values, field), field)


def clean_full_name(field: Field, values: pa.Array) -> tuple[pa.Array, pa.Array | None]:
    """The names; and the mothers' names that "RN DE ANA SOUZA" (newborn of) gives, or None if none does."""
    names = _known(_fold_name(values, field), field)
    rows = _starting_like(values := fold(values) if _may_be_son_of(names) else names, _NEWBORN_STARTS)
    rows = rows[pc.match_substring_regex(values.take(rows), _NEWBORN).to_numpy(zero_copy_only=False)]
    if not len(rows):
        return names, None
    mothers = _fold_name(pc.replace_substring_regex(values.take(rows), _NEWBORN, ""), field)
    return _blank(names, rows), _replace(pa.repeat("", len(names)), rows, _known(mothers, field))


def clean_dates(field: Field, values: pa.Array, survey: Survey) -> Array:
    """YYYYMMDD as integers; 0 for what is missing, impossible or a filler."""
    layout = survey.layouts[field.name]
    dates = read_dates(values, layout)
    declared = pa.array(field.missing, pa.string())
    if fillers := [*survey.fillers[field.name], *read_dates(declared, layout)]:
        dates[np.isin(dates, fillers)] = 0
    return dates


def clean_numbers(field: Field, values: pa.Array) -> Array:
    numbers = read_numbers(values)
    if field.kind is Kind.YEAR:  # The other file may have only the year, and this one the whole date.
        whole = np.diff(bytes_of(values).offsets) > len("1999.0")
        if whole.any():
            years = [read_dates(values, layout) // 10_000 for layout in DATE_LAYOUTS]
            numbers[whole] = np.select([year > 0 for year in years], years)[whole]
    fillers = [
        *read_numbers(pa.array(field.missing, pa.string())),
        *([] if field.kind is Kind.YEAR else [99]),
    ]
    numbers[np.isin(numbers, fillers)] = 0
    return numbers


def clean_code(values: pa.Array, missing: tuple[str, ...] = ()) -> pa.Array:
    """Letters and digits only, less the leading zeros that a spreadsheet would drop."""

    def bare(codes: pa.Array) -> pa.Array:
        return pc.ascii_ltrim(fold(whole_numbers(codes), joined=True), "0")

    repeated = [digit * size for digit in "123456789" for size in range(8, 17)]
    fillers = pa.array([*PLACEHOLDERS, "NA", "NAN", "99999", "999999", "9999999", *repeated, *missing])
    codes = bare(values)
    return pc.if_else(pc.is_in(codes, bare(fillers)), "", codes)


def _fold_name(values: pa.Array, field: Field) -> pa.Array:
    return fold(values, particles_from=0 if field.kind in (Kind.MIDDLE_NAME, Kind.SURNAME) else 1)


def _may_be_son_of(names: pa.Array) -> bool:
    """FILHO DE ANA is told from a name by its particle, which folding a name drops."""
    return bool(pc.any(pc.starts_with(names, "FILH")).as_py())


def _known(values: pa.Array, field: Field) -> pa.Array:
    """Blank the placeholders among folded values."""
    short = (
        _SHORT_PLACEHOLDERS if field.kind in (*_WHOLE_NAMES, Kind.MIDDLE_NAME) else _SHORT_PLACEHOLDERS[:3]
    )
    declared = pa.array(field.missing, pa.string())
    unknown = [
        *PLACEHOLDERS,
        *(() if field.kind in (Kind.GIVEN_NAME, Kind.SURNAME) else short),
        *(fold(declared).to_pylist() + _fold_name(declared, field).to_pylist() if field.missing else ()),
    ]
    rows = _starting_like(values, tuple(unknown))
    return _blank(values, rows[pc.is_in(values.take(rows), pa.array(unknown)).to_numpy(zero_copy_only=False)])


def _starting_like(values: pa.Array, words: tuple[str, ...]) -> Array:
    """The few rows whose first two letters are those of one of the words; only they need a closer look."""
    likely = np.zeros((256, 256), bool)
    for word in filter(None, words):
        likely[ord(word[0]), ord(word[1:2] or "\0")] = True
    return np.flatnonzero(_begin_with(bytes_of(values), likely))


@kernel
def _begin_with(text: Text, likely: Array) -> Array:
    found = np.zeros(len(text.offsets) - 1, np.bool_)
    for row in range(len(found)):
        start, stop = text.offsets[row], text.offsets[row + 1]
        if stop > start:
            found[row] = likely[text.data[start], text.data[start + 1] if stop > start + 1 else 0]
    return found


def _blank(values: pa.Array, rows: Array) -> pa.Array:
    return _replace(values, rows, pa.repeat("", len(rows))) if len(rows) else values


def _replace(values: pa.Array, rows: Array, replacements: pa.Array) -> pa.Array:
    mask = np.zeros(len(values), bool)
    mask[rows] = True
    return pc.replace_with_mask(values, mask, replacements)


def _municipality(values: pa.Array, field: Field) -> pa.Array:
    def towns(codes: pa.Array) -> pa.Array:
        """IBGE's seventh digit only checks the other six."""
        ungrouped = pc.replace_substring_regex(fold(whole_numbers(codes)), r"(\d) (\d)", r"\1\2")
        return pc.replace_substring_regex(ungrouped, r"^(\d{6})\d$", r"\1")

    coded = pc.dictionary_encode(values)
    fillers = towns(pa.array([*field.missing, "0", "000000", "999999"])).to_pylist()
    return _known(towns(coded.dictionary), replace(field, missing=tuple(fillers))).take(coded.indices)
