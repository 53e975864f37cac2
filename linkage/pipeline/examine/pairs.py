"""Brings together the pairs to examine, examines them shard by shard, and keeps the records they use."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkage.pipeline.decide.assign import group_starts
from linkage.pipeline.decide.labels import locate, refuse_rivals, with_restored
from linkage.pipeline.encode.records import Encoded
from linkage.pipeline.encode.spool import Spool
from linkage.pipeline.errors import InputError
from linkage.pipeline.examine.examiner import Examined, Examiner
from linkage.pipeline.shared.results import Array, Columns, Labels
from linkage.pipeline.shared.stored import STORE, write_batches
from linkage.pipeline.shared.threads import ordered_map
from linkage.pipeline.spec import SIDES, Side

_AT_ONCE = 1 << 14


@dataclass(frozen=True)
class Gathered(Columns):
    """Sorted by the streamed file's row."""

    needed: Array  # bool: a candidate however unlikely, being its record's best or labelled by a person
    rescued: Array  # bool: blocking did not offer it


def labels_by_row(labels: Labels | pa.Table | None, spools: tuple[Spool, Spool], held: Encoded) -> Labels:
    """A label file's ids are looked up in the whole files. Within one file, the earlier record is A's."""
    dedupe = spools[0].spec.dedupe
    if isinstance(labels, pa.Table):
        ids = with_restored(pa.concat_arrays([labels[f"id_{side}"].combine_chunks() for side in SIDES]))
        records = {
            side: pa.Table.from_batches(b.filter(pc.is_in(b["id"], ids)) for b in spool.all_for_store())
            for side, spool in zip(SIDES, spools, strict=True)
        }
        pairs = locate(labels, records, dedupe)
        if len(unknown := np.flatnonzero((pairs.row_a < 0) | (pairs.row_b < 0))):
            raise InputError(
                "Pair %(number)s of the label file has an id that no record has.", number=int(unknown[0]) + 1
            )
        labels = pairs.settled()
        refuse_rivals(labels, spools[0].spec, records)
    if labels is None or not dedupe:
        return Labels.none() if labels is None else labels
    labels = labels.take(np.flatnonzero(labels.row_a != labels.row_b))
    rows = np.sort([labels.row_a, labels.row_b], axis=0)
    row_a, row_b = np.where(held.tie[rows[0]] <= held.tie[rows[1]], rows, rows[::-1])
    return Labels(row_a, row_b, labels.match)


def gather(streamed: Side, found: Columns, rescued: Columns, labels: Labels) -> Gathered:
    """`found` and `rescued` are sorted by B row, best first."""
    turn = 1 if streamed == "a" else -1

    def packed(pairs: Columns) -> Array:
        first, second = [pairs.row_a, pairs.row_b][::turn]
        return first.astype(np.int64) << 32 | second

    def among(codes: Array, others: Array) -> Array:
        others = np.sort(others)
        return np.append(others, -1)[np.searchsorted(others, codes)] == codes

    blocked = packed(found)
    codes = np.sort(np.concatenate([blocked, packed(rescued), packed(labels)]))
    codes = codes[group_starts(codes)]
    needed = among(codes, np.concatenate([blocked[group_starts(found.row_b)], packed(labels)]))
    rows = [(codes >> 32).astype(np.int32), codes.astype(np.int32)][::turn]
    return Gathered(rows[0], rows[1], needed, ~among(codes, np.concatenate([blocked, packed(labels)])))


def examine_all(
    examiner: Examiner,
    spools: tuple[Spool, Spool],
    held: Encoded,
    pairs: Gathered,
    advance: Callable[[float], None],
) -> Examined:
    """Also stores, for the finished run, all of B and the A records that are candidates."""
    a, b = spools
    streams_a = examiner.plan.streamed == "a"
    streamed, rows = (a, pairs.row_a) if streams_a else (b, pairs.row_b)
    spans, pieces = _spans(streamed, rows), []

    def examine(span: tuple[int, int, int]) -> tuple[Examined, pa.RecordBatch]:
        shard, some = span[0], pairs.take(np.arange(*span[1:]))
        used, places = np.unique(rows[slice(*span[1:])], return_inverse=True)
        records = streamed.records(shard).take(used - streamed.starts[shard])
        if streams_a:
            examined = examiner.examine(streamed.encode(records), held, places, some.row_b, some)
        else:
            examined = examiner.examine(held, streamed.encode(records), some.row_a, places, some)
        kept = np.flatnonzero(some.needed | examiner.worth_keeping(examined))
        places = np.unique(places[kept])
        return examined.take(kept), streamed.for_store(records.take(places), used[places])

    def records_used() -> Iterator[pa.RecordBatch]:
        for examined, records in ordered_map(examine, spans):
            pieces.append(examined)
            advance(len(pieces) / len(spans))
            yield records

    batches = {"a": records_used(), "b": b.all_for_store()}
    if not streams_a:
        for _ in batches["a"]:
            pass
        batches["a"] = a.all_for_store()
    (a.folder / STORE).mkdir(mode=0o700, exist_ok=True)
    for side in "ab"[a.spec.dedupe :]:
        first = next(batches[side])
        write_batches(a.folder / STORE / f"{side}.arrow", first.schema, chain([first], batches[side]))
    return Examined.join(pieces)


def _spans(streamed: Spool, rows: Array) -> list[tuple[int, int, int]]:
    """(shard, first pair, end), cut between records so that none is stored twice. Never empty."""
    bounds = np.searchsorted(rows, np.array(streamed.starts, rows.dtype))
    spans = []
    for shard, (start, end) in enumerate(pairwise(bounds)):
        cuts = np.unique(np.append(np.searchsorted(rows, rows[start:end:_AT_ONCE]), end))
        spans += [(shard, first, last) for first, last in pairwise(cuts.tolist())]
    return spans or [(0, 0, 0)]
