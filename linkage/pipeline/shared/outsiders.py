"""Pairs that people have named although the run did not make them candidates.

They are compared when first needed, and kept in the run's `outsiders.arrow`: `row_a`, `row_b`, `score`,
`similarity` by field, and the A record as `record`, laid out as in the store.
"""

import fcntl
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from linkage.pipeline.shared.results import UNFORCED, Array, Candidates, Columns
from linkage.pipeline.shared.stored import StoredRun, read_batches, write_batches
from linkage.pipeline.spec import SIDES, Side

if TYPE_CHECKING:
    from linkage.pipeline.encode.files import Source
    from linkage.pipeline.encode.records import Encoded

FILE = "outsiders.arrow"
Opener = Callable[[Side], "Source"]  # opens one of the files that were linked


def outsiders(run: StoredRun) -> Candidates:
    """Those compared so far. They have no rank, probability or reason."""
    if (table := _saved(run)) is None:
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
    if side == "b" or (table := _saved(run)) is None:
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


def admit(run: StoredRun, pairs: Columns, open_file: Opener) -> None:
    """Make these pairs known. A file is read only for the records that the run does not hold."""
    if is_known(run, pairs.row_a, pairs.row_b).all():
        return
    with (run.folder / ".outsiders").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        rows = np.column_stack([pairs.row_a, pairs.row_b])[~is_known(run, pairs.row_a, pairs.row_b)]
        if len(rows):
            row_a, row_b = np.unique(rows.astype(np.int64), axis=0).T
            added = _compare(run, row_a, row_b, open_file)
            table = pa.concat_tables([each for each in (_saved(run), added) if each is not None])
            write_batches(
                run.folder / FILE, table.schema, table.sort_by("row_b").combine_chunks().to_batches()
            )


def read_file(run: StoredRun, side: Side, source: "Source") -> Iterator[pa.RecordBatch]:
    """All of a linked file, laid out as in the store. An encoded file's filters follow its ids."""
    from linkage.pipeline.clean.survey import records_of  # Loads Numba, which most readers never need.
    from linkage.pipeline.encode.files import EncodedFile

    start, spec = 0, replace(run.spec, key_a=None, key_b=None) if run.spec.fields else run.spec
    for batch in source.batches() if isinstance(source, EncodedFile) else records_of(source, spec, side):
        rows = pa.array(np.arange(start, start := start + len(batch)))
        columns = {"row": rows, "id": rows.cast(pa.string())}
        yield pa.record_batch(columns | dict(zip(batch.column_names, batch.columns, strict=True)))


def _saved(run: StoredRun) -> pa.Table | None:
    return read_batches(run.folder / FILE) if (run.folder / FILE).exists() else None


def _compare(run: StoredRun, row_a: Array, row_b: Array, open_file: Opener) -> pa.Table:
    from linkage.pipeline.examine.examiner import compare_again

    a, b = (_fetch(run, side, rows, open_file) for side, rows in zip(SIDES, (row_a, row_b), strict=True))
    score, similarity = compare_again(run, _encode(run, "a", a), _encode(run, "b", b))
    offsets = np.arange(len(score) + 1, dtype=np.int32) * similarity.shape[1]
    stored = run.all_records("a").schema
    return pa.table({
        "row_a": row_a, "row_b": row_b, "score": score,
        "similarity": pa.ListArray.from_arrays(offsets, similarity.ravel()),
        "record": a.select(stored.names).cast(stored).to_struct_array(),
    })  # fmt: skip


def _fetch(run: StoredRun, side: Side, rows: Array, open_file: Opener) -> pa.RecordBatch:
    wanted, place = np.unique(rows, return_inverse=True)
    if not run.encoded and np.isin(wanted, run.all_records(side)["row"].to_numpy()).all():
        return pa.concat_batches(run.records(side, rows).to_batches())
    found, start = [], 0
    for batch in read_file(run, side, open_file(side)):
        first, end = np.searchsorted(wanted, [start, start + len(batch)])
        found.append(batch.take(wanted[first:end] - start))
        start += len(batch)
        if end == len(wanted):
            break
    return pa.concat_batches(found).take(place)


def _encode(run: StoredRun, side: Side, batch: pa.RecordBatch) -> "Encoded":
    from linkage.pipeline.clean.survey import SAMPLE_ROWS, Surveyor
    from linkage.pipeline.encode.files import unpack
    from linkage.pipeline.encode.records import encode

    if run.encoded:
        return unpack(batch, run.spec)
    surveyor, held = Surveyor(replace(run.spec, key_a=None, key_b=None), side, side), run.all_records(side)
    batch = batch.select(held.column_names[1:]).cast(held.schema.remove(0))
    for each in (*held.drop_columns("row").slice(0, SAMPLE_ROWS).to_batches(), batch):
        surveyor.add(each)
    return encode(batch, run.spec, surveyor.finish())
