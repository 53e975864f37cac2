"""What every format is read into: named columns of trimmed text, a batch at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from linkage.pipeline.errors import InputError
from linkage.pipeline.read import limits

BATCH_ROWS = 65_536


class Table(ABC):
    """A file's rows with no value at all are left out; row numbers count the others from 0."""

    def __init__(self, name: str, path: Path | None, header: Sequence[str]) -> None:
        limits.check_columns(name, len(header))
        if not header:
            raise InputError("%(file)s is empty.", file=name)
        self.name = name
        self.path = path
        self.columns = unique_names(header)
        self.fraction_read = 0.0

    @abstractmethod
    def _read(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        """Batches of `columns` as trimmed text with no nulls, less the empty rows."""

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
        """Read from the start. No batch is empty, and a missing value is ""."""
        wanted = list(dict.fromkeys(self.columns if columns is None else columns))
        for column in wanted:
            if column not in self.columns:
                raise InputError("%(file)s has no column named %(column)s.", file=self.name, column=column)
        self.fraction_read = 0.0
        rows = 0
        for batch in self._read(wanted or self.columns[:1]):
            if batch.num_rows:
                self._check_lengths(batch, rows)
                rows += batch.num_rows
                yield batch
        self.fraction_read = 1.0

    def head(self, count: int) -> pa.Table:
        batches: list[pa.RecordBatch] = []
        for batch in self.batches():
            batches.append(batch)
            if sum(map(len, batches)) >= count:
                break
        schema = pa.schema([(column, pa.string()) for column in self.columns])
        return pa.Table.from_batches(batches, schema).slice(0, count)

    def _check_lengths(self, batch: pa.RecordBatch, rows_before: int) -> None:
        for name, values in zip(batch.schema.names, batch.columns, strict=True):
            if pc.max(pc.binary_length(values)).as_py() <= limits.LONGEST_VALUE:
                continue
            row = pc.index(pc.greater(pc.utf8_length(values), limits.LONGEST_VALUE), True).as_py()
            if row >= 0:
                raise InputError(
                    "In %(file)s, record %(row)s has more than %(most)s characters in column %(column)s.",
                    file=self.name,
                    row=rows_before + row + 1,
                    most=limits.LONGEST_VALUE,
                    column=name,
                )


def unique_names(header: Sequence[str]) -> list[str]:
    """A repeated name becomes `name (2)`, and a blank one `column 3`."""
    names: dict[str, None] = {}
    for place, cell in enumerate(header, 1):
        name = base = (
            " ".join(cell.replace("\ufeff", "").replace("\0", " ").split())[:200] or f"column {place}"
        )
        copy = 1
        while name in names:
            copy += 1
            name = f"{base} ({copy})"
        names[name] = None
    return list(names)


def trimmed(batch: pa.RecordBatch) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays(
        [pc.ascii_trim_whitespace(values) for values in batch.columns], batch.schema.names
    )


def empty_rows(batch: pa.RecordBatch) -> pa.Array | None:
    """Which rows hold no value, or None when there is no such row."""
    empty = None
    for values in batch.columns:
        blank = pc.invert(pc.cast(pc.binary_length(values), pa.bool_()))
        empty = blank if empty is None else pc.and_(empty, blank)
        if not empty.true_count:
            return None
    return empty


def without_empty_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    empty = empty_rows(batch)
    return batch if empty is None else batch.filter(pc.invert(empty))
