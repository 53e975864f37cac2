"""What people type for "unknown"."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from compute.jit import kernel
from linkage.pipeline.shared.results import Array
from linkage.pipeline.shared.text import Text, bytes_of, fold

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
SHORT = ("NA", "NAN", "NIL")  # These are real given names and surnames too.


def known(values: pa.Array, declared: Sequence[str], short: Sequence[str] = SHORT) -> pa.Array:
    """Blank the placeholders among folded values, and those `declared` missing."""
    unknown = [*PLACEHOLDERS, *short, *(fold(pa.array(declared)).to_pylist() if declared else ())]
    rows = starting_like(values, unknown)
    return replaced(
        values, rows[pc.is_in(values.take(rows), pa.array(unknown)).to_numpy(zero_copy_only=False)]
    )


def replaced(values: pa.Array, rows: Array, others: pa.Array | None = None) -> pa.Array:
    """With `others` in these rows, which rise; or blanks."""
    if not len(rows):
        return values
    mask = np.zeros(len(values), bool)
    mask[rows] = True
    return pc.replace_with_mask(values, mask, pa.repeat("", len(rows)) if others is None else others)


def starting_like(values: pa.Array, words: Sequence[str]) -> Array:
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
