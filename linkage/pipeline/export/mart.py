"""Data marts: a run's links joined with chosen columns of its files (docs/exports.md).

One file is streamed; of the other, only the linked records are held, in the chosen columns.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkage.pipeline.errors import InputError, Message
from linkage.pipeline.export.write import check_fits, format_of, write_file
from linkage.pipeline.outputs import clusters_of
from linkage.pipeline.read import Table
from linkage.pipeline.results import Array, DecidedBy, Decisions, Labels
from linkage.pipeline.spec import Side
from linkage.pipeline.store import StoredRun

CHANGED = Message("%(file)s is not the file that was linked, or has changed since. Link it again.").template


class Contents(StrEnum):
    LINKED = "linked"
    ALL_A = "all-a"
    ALL_B = "all-b"
    UNLINKED_A = "unlinked-a"
    UNLINKED_B = "unlinked-b"

    @property
    def side(self) -> Side:
        """The file whose records, in its order, make the mart's rows."""
        return "a" if self.endswith("-a") else "b"


@dataclass(frozen=True)
class Source:
    """A linked file, and the columns wanted from it."""

    table: Table
    columns: Sequence[str]


@dataclass(frozen=True)
class _Rows:
    """A mart's rows in order: a record of the streamed file each, with its decision or -1."""

    record: Array
    decision: Array
    linked: Array
    cluster: Array | None = None


def write_mart(
    path: Path,
    run: StoredRun,
    decisions: Decisions,
    contents: Contents,
    sources: Mapping[Side, Source],
    labels: Labels | None = None,
    progress: Callable[[float], None] = lambda fraction: None,
) -> int:
    """Returns the number of rows. A side with no source gives only its row numbers.

    The one file of a deduplication is side "a". Records are joined by row number, so the caller must
    know that the files are the very ones that were linked.
    """
    dedupe = run.spec.dedupe
    side: Side = "a" if dedupe else contents.side
    other: Side = "b" if side == "a" else "a"
    rows = _cluster_rows(run, decisions, labels) if dedupe else _link_rows(run, decisions, side)
    if contents not in (Contents.ALL_A, Contents.ALL_B):
        kept = rows.linked == (contents is Contents.LINKED)
        rows = _Rows(*(None if array is None else array[kept] for array in vars(rows).values()))  # type: ignore[arg-type]
    check_fits(format_of(path), len(rows.record))

    partner = np.append(decisions.row_b if side == "a" and not dedupe else decisions.row_a, -1)[rows.decision]
    partner[~rows.linked] = -1
    held_rows = np.unique(partner[partner >= 0])
    held = None
    if other in sources and not dedupe and not contents.startswith("unlinked"):
        parts = _records(run, other, sources[other], held_rows, lambda done: progress(done / 2))
        held = pa.concat_batches([_no_records(sources[other]), *parts])

    def joined(start: int, records: pa.RecordBatch, count: int) -> pa.RecordBatch:
        part = slice(start, start + count)
        numbers = {side: pa.array(rows.record[part]), other: pa.array(partner[part], mask=partner[part] < 0)}
        columns = {"row_a": numbers["a"], "row_b": numbers["b"]}
        if rows.cluster is not None:
            columns = {"row": numbers["a"], "cluster": rows.cluster[part], "linked_row": numbers["b"]}
        columns["linked"] = pa.array(rows.linked[part].astype(np.int8))
        columns |= _evidence(run, decisions, rows.decision[part])
        taken = {side: records}
        if held is not None:
            places = np.searchsorted(held_rows, partner[part])
            taken[other] = held.take(pa.array(places, mask=partner[part] < 0))
        for each, batch in sorted(taken.items()):
            columns |= {f"{each}_{name}": batch[name] for name in batch.schema.names}
        return pa.record_batch(columns)

    def batches() -> Iterator[pa.RecordBatch]:
        if side not in sources or not sources[side].columns:
            yield joined(0, pa.record_batch({}), len(rows.record))
            return
        start = 0
        for records in _records(run, side, sources[side], rows.record, lambda done: progress(0.5 + done / 2)):
            yield joined(start, records, len(records))
            start += len(records)

    write_file(path, joined(0, _no_records(sources.get(side)), 0).schema, batches())
    return len(rows.record)


def _link_rows(run: StoredRun, decisions: Decisions, side: Side) -> _Rows:
    """A record of B comes once, with its best candidate's evidence; one of A comes once for each link."""
    if side == "b":
        decision = _decision_of_each_record(run, decisions)
        return _Rows(np.arange(run.count_b), decision, np.append(decisions.linked, False)[decision])
    links = np.flatnonzero(decisions.linked)
    links = links[np.argsort(decisions.row_a[links], kind="stable")]
    link_counts = np.bincount(decisions.row_a[links], minlength=run.count_a)
    record = np.repeat(np.arange(run.count_a), np.maximum(link_counts, 1))
    linked = link_counts[record] > 0
    decision = np.full(len(record), -1)
    decision[linked] = links
    return _Rows(record, decision, linked)


def _cluster_rows(run: StoredRun, decisions: Decisions, labels: Labels | None) -> _Rows:
    clusters = clusters_of(run, decisions, labels)
    _, cluster, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
    joined = decisions.linked & (cluster[decisions.row_a] == cluster[decisions.row_b])
    decision = _decision_of_each_record(run, decisions)
    decision[decisions.row_b[~joined]] = -1
    return _Rows(np.arange(run.count_b), decision, sizes[cluster] > 1, cluster)


def _decision_of_each_record(run: StoredRun, decisions: Decisions) -> Array:
    decision = np.full(run.count_b, -1)
    decision[decisions.row_b] = np.arange(len(decisions))
    return decision


def _evidence(run: StoredRun, decisions: Decisions, index: Array) -> dict[str, pa.Array]:
    """Score, decider and each field's Dice, empty where `index` is -1."""
    found = index >= 0
    pairs = decisions.take(index[found])
    chance = pairs.probability.astype(float).round(4)
    deciders = pa.array([None if who is DecidedBy.NOBODY else who.name.lower() for who in DecidedBy])
    columns = {
        "score": pa.array(pairs.score),
        "probability": pa.array(chance, mask=np.isnan(chance)),
        "decided_by": deciders.take(pairs.decided_by),
    }
    for field, dice in zip(run.spec.fields, run.candidates.similarity[pairs.candidate].T, strict=True):
        columns[f"agreement_{field.name}"] = pa.array(dice, mask=dice < 0)
    places = pa.array(np.cumsum(found) - 1, mask=~found)
    return {name: values.take(places) for name, values in columns.items()}


def _no_records(source: Source | None) -> pa.RecordBatch:
    return pa.record_batch(
        {name: pa.array([], pa.large_string()) for name in source.columns} if source else {}
    )


def _records(
    run: StoredRun, side: Side, source: Source, rows: Array, progress: Callable[[float], None]
) -> Iterator[pa.RecordBatch]:
    """The records with these ascending row numbers; a missing value is null."""
    if not source.columns:
        return
    start = 0
    for batch in source.table.batches(source.columns):
        first, end = np.searchsorted(rows, [start, start + len(batch)])
        if end > first:
            taken = batch.select(source.columns).take(rows[first:end] - start)
            values = [pc.if_else(pc.equal(each, ""), None, each) for each in taken.columns]
            yield pa.record_batch(values, names=taken.schema.names).cast(_no_records(source).schema)
        start += len(batch)
        progress(source.table.fraction_read)
    if start != (run.count_a if side == "a" else run.count_b):
        raise InputError(CHANGED, file=source.table.name)
