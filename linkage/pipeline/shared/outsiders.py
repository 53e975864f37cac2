"""Pairs that people have named although the run did not make them candidates.

They are compared when first needed, and kept in the run's `outsiders.arrow`: `row_a`, `row_b`, `score`,
`similarity` by field, and the A record as `record`, laid out as in the store.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from linkage.pipeline.shared.files import read_batches
from linkage.pipeline.shared.results import UNFORCED, Array, Candidates
from linkage.pipeline.shared.stored import StoredRun
from linkage.pipeline.spec import Side

FILE = "outsiders.arrow"


def outsiders(run: StoredRun) -> Candidates:
    """Those compared so far. They have no rank, probability or reason."""
    if (table := saved(run)) is None:
        return run.candidates.take(np.empty(0, np.int64))
    size, found = len(table), {name: table[name].to_numpy() for name in ("row_a", "row_b", "score")}
    found["similarity"] = (
        table["similarity"].combine_chunks().values.to_numpy().reshape(size, len(run.spec.fields))
    )
    unknown = {"probability": np.nan, "commonness": np.nan, "forced": UNFORCED}
    return Candidates(**{
        name: np.asarray(found.get(name, np.full(size, unknown.get(name, 0))), like.dtype)
        for name, like in run.candidates.arrays().items()
    })  # fmt: skip


def is_known(run: StoredRun, row_a: ArrayLike, row_b: ArrayLike) -> Array:
    """Whether each pair is a candidate, or an outsider that has been compared."""
    known = run.candidates.find(row_a, row_b) >= 0
    return known if known.all() else known | (outsiders(run).find(row_a, row_b) >= 0)


def compared(run: StoredRun, row_a: ArrayLike, row_b: ArrayLike) -> Candidates:
    """The entries of known pairs, in the order given."""
    index = run.candidates.find(row_a, row_b)
    if (index >= 0).all():
        return run.candidates.take(index)
    others, outside = outsiders(run), index < 0
    both = [run.candidates.take(index[~outside]), others.take(others.find(row_a, row_b)[outside])]
    return Candidates.join(both).take(np.argsort(np.argsort(outside, kind="stable")))


def known_records(run: StoredRun, side: Side) -> pa.Table:
    """The records that the run holds, followed by the outsiders' further ones."""
    held = run.all_records(side)
    if side == "b" or (table := saved(run)) is None:
        return held
    rows, first = np.unique(table["row_a"].to_numpy(), return_index=True)
    further = table["record"].take(first[~np.isin(rows, held["row"].to_numpy())])
    return pa.concat_tables([held, pa.Table.from_struct_array(further)]) if len(further) else held


def records(run: StoredRun, side: Side, rows: ArrayLike, columns: list[str] | None = None) -> pa.Table:
    """Like `StoredRun.records`, for the records of any known pair."""
    try:
        return run.records(side, rows, columns)
    except IndexError:
        known, wanted = known_records(run, side), pa.array(np.asarray(rows, np.int64))
        known = known.filter(pc.is_in(known["row"], wanted))
        return known.take(pc.index_in(wanted, known["row"].combine_chunks())).select(
            columns or known.column_names
        )


def saved(run: StoredRun) -> pa.Table | None:
    return read_batches(run.folder / FILE) if (run.folder / FILE).exists() else None
