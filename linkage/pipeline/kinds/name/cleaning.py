"""Names as people type them, made comparable."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from linkage.pipeline.shared.placeholders import SHORT, known, replaced, starting_like
from linkage.pipeline.shared.text import fold

_NEWBORN = (
    r"^(RN ?(\d|I+)?|RECEM NASCID[OA]|NATIMORT[OA]|BABY( BOY| GIRL)?( OF)|FILH[OA] D[AE])( D[AE])?( |$)"
)
_NEWBORN_STARTS = ("RN", "RE", "NA", "BA", "FI")


def clean_name(
    values: pa.Array, missing: Sequence[str], *, first: bool = True, alone: bool = False
) -> pa.Array:
    """`first`: it begins with a given name, which is no particle. `alone`: NA may be a real name."""
    declared = fold(pa.array(missing, pa.string()), particles_from=int(first)).to_pylist()
    return known(
        fold(values, particles_from=int(first)), [*missing, *declared], () if alone else (*SHORT, "NI", "0")
    )


def without_newborns(values: pa.Array, missing: Sequence[str]) -> tuple[pa.Array, pa.Array | None]:
    """The names; and the mothers' names that "RN DE ANA SOUZA" (newborn of) gives, or None if none does."""
    names = clean_name(values, missing)
    # FILHO DE ANA is told from a name by its particle, which cleaning drops.
    values = fold(values) if pc.any(pc.starts_with(names, "FILH")).as_py() else names
    rows = starting_like(values, _NEWBORN_STARTS)
    rows = rows[pc.match_substring_regex(values.take(rows), _NEWBORN).to_numpy(zero_copy_only=False)]
    if not len(rows):
        return names, None
    mothers = clean_name(pc.replace_substring_regex(values.take(rows), _NEWBORN, ""), missing)
    return replaced(names, rows), replaced(pa.repeat("", len(names)), rows, mothers)
