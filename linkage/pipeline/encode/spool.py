"""Reads a file once, into shards on disk, and surveys it on the way."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from linkage.pipeline.clean.survey import Sample, Survey, Surveyor, records_of
from linkage.pipeline.encode.files import EncodedFile, Source, unpack
from linkage.pipeline.encode.records import Encoded, encode, shared_keys, without_keys
from linkage.pipeline.errors import DamageError, InputError
from linkage.pipeline.shared.files import read_batches, read_json, write_batches, write_json
from linkage.pipeline.shared.results import Array
from linkage.pipeline.shared.threads import ordered_map, read_ahead
from linkage.pipeline.spec import Method, Side, Spec

SHARD_ROWS = 1 << 17
MOST_ROWS = 2_000_000_000


@dataclass(frozen=True)
class Spool:
    folder: Path
    side: Side
    spec: Spec
    survey: Survey
    starts: list[int]  # each shard's first row, and last of all the number of rows
    encoded: bool
    fillers: Array = field(default_factory=lambda: np.empty(0, np.int64))  # shared keys that link nobody

    @property
    def rows(self) -> int:
        return self.starts[-1]

    @property
    def shards(self) -> range:
        return range(len(self.starts) - 1)

    def records(self, shard: int | str) -> pa.RecordBatch:
        """A shard by its number, or "sample"."""
        return read_batches(self.folder / f"{self.side}-{shard}.arrow").to_batches()[0]

    def sample(self) -> Encoded:
        return self.encode(self.records("sample"))

    def encode(self, records: pa.RecordBatch) -> Encoded:
        if len(self.fillers):
            records = without_keys(records, self.spec, np.isin(self.keys(records), self.fillers))
        return (
            unpack(records, self.spec)
            if self.encoded
            else encode(records, self.spec, self.survey.under(self.spec, self.side))
        )

    def keys(self, records: pa.RecordBatch) -> Array:
        """As in `Encoded`, with the fillers left in."""
        if self.encoded:
            return unpack(records.select(["key"]), Spec(method=Method.FULL)).key
        return shared_keys(records, self.spec)

    def encode_all(self) -> Encoded:
        return Encoded.join(list(ordered_map(lambda shard: self.encode(self.records(shard)), self.shards)))

    def for_store(self, records: pa.RecordBatch, rows: Array) -> pa.RecordBatch:
        """As a finished run keeps them: row, id and the fields as typed."""
        numbers = pa.array(rows.astype(np.int64))
        ids = records["id"] if "id" in records.column_names else numbers.cast(pa.string())
        fields = {} if self.encoded else {each.name: records[each.name] for each in self.spec.fields}
        return pa.record_batch({"row": numbers, "id": ids, **fields})

    def all_for_store(self) -> Iterator[pa.RecordBatch]:
        for shard in self.shards:
            yield self.for_store(self.records(shard), np.arange(*self.starts[shard : shard + 2]))


def open_spool(folder: Path, side: Side, spec: Spec) -> Spool:
    saved = read_json(folder / f"{side}.json")
    return Spool(folder, side, spec, Survey(**saved["survey"]), saved["starts"], saved["encoded"])


def spool(
    source: Source, spec: Spec, side: Side, folder: Path, advance: Callable[[], None], *, keep: bool = True
) -> Spool:
    """Does nothing if the folder holds all of this side, whole. Without `keep`, writes only the sample."""
    with suppress(DamageError):
        kept = open_spool(folder, side, spec)
        for shard in (*kept.shards, "sample"):
            kept.records(shard)
        return kept
    encoded, surveyor, sample = isinstance(source, EncodedFile), Surveyor(spec, side, source.name), Sample()
    starts = [0]
    batches = source.batches() if isinstance(source, EncodedFile) else records_of(source, spec, side)

    def stored(numbered: tuple[int, pa.RecordBatch]) -> pa.RecordBatch:
        shard, records = numbered
        if keep:
            write_batches(folder / f"{side}-{shard}.arrow", records.schema, [records])
        return records

    for records in ordered_map(stored, enumerate(_in_shards(read_ahead(batches)))):
        if encoded:
            sample.add(records, unpack(records, spec).tie)
        else:
            surveyor.add(records)
        starts.append(starts[-1] + len(records))
        if starts[-1] > MOST_ROWS:
            raise InputError(
                "%(file)s has more than %(most)s records.", file=source.name, most=f"{MOST_ROWS:,}"
            )
        advance()
    if not starts[-1]:
        raise InputError("%(file)s has no records.", file=source.name)
    survey = Survey(starts[-1]) if encoded else surveyor.finish()
    records = (sample if encoded else surveyor.sample).records()
    write_batches(folder / f"{side}-sample.arrow", records.schema, [records])
    write_json(folder / f"{side}.json", {"survey": asdict(survey), "starts": starts, "encoded": encoded})
    return Spool(folder, side, spec, survey, starts, encoded)


def _in_shards(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    waiting: list[pa.RecordBatch] = []
    for batch in batches:
        while len(batch):
            room = SHARD_ROWS - sum(map(len, waiting))
            waiting.append(batch.slice(0, room))
            if len(batch) >= room:
                yield pa.concat_batches(waiting)
                waiting = []
            batch = batch.slice(room)
    if waiting:
        yield pa.concat_batches(waiting)
