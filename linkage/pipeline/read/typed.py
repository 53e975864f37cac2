"""Typed columns (Parquet, data frames) as the text that a person would have typed."""

from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from linkage.pipeline.errors import InputError
from linkage.pipeline.read.table import BATCH_ROWS, Table, empty_rows, trimmed, without_empty_rows


def as_text(values: pa.Array) -> pa.Array:
    """Whole numbers lose their `.0`, dates are ISO, and a missing value is ""."""
    if pa.types.is_dictionary(values.type):
        return as_text(values.dictionary).take(values.indices).fill_null("")
    if pa.types.is_floating(values.type):
        numbers = values.cast(pa.float64())
        whole = pc.and_(pc.equal(pc.floor(numbers), numbers), pc.less(pc.abs(numbers), 2.0**63))
        integers = pc.if_else(whole, numbers, None).cast(pa.int64(), safe=False)
        others = pc.if_else(pc.or_(whole, pc.is_nan(numbers)), None, values)
        return pc.coalesce(integers.cast(pa.string()), others.cast(pa.string()), "")
    if pa.types.is_timestamp(values.type):
        local = pc.local_timestamp(values) if values.type.tz else values
        seconds = pc.floor_temporal(local, unit="second").cast(pa.timestamp("s"))
        return without_midnight(seconds.cast(pa.string()).fill_null(""))
    text = values.cast(pa.string()).fill_null("")
    text.validate(full=True)  # some writers put Latin-1 in Parquet's UTF-8 columns
    return text


def without_midnight(values: pa.Array) -> pa.Array:
    """Spreadsheets and data frames hold a date as the time at which that day starts."""
    dated = pc.and_(pc.ends_with(values, " 00:00:00"), pc.equal(pc.binary_length(values), 19))
    return pc.if_else(dated, pc.utf8_slice_codeunits(values, 0, 10), values) if dated.true_count else values


class TypedTable(Table):
    """A table whose source is already in Arrow's columns. Lists and other nested columns are left out."""

    def __init__(self, name: str, path: Path | None, schema: pa.Schema, rows: int) -> None:
        flat = [place for place, column in enumerate(schema) if not pa.types.is_nested(column.type)]
        super().__init__(name, path, [schema.names[place] for place in flat])
        self._places = dict(zip(self.columns, flat, strict=True))
        self._rows = rows

    @abstractmethod
    def _typed_batches(self, places: list[int]) -> Iterator[pa.RecordBatch]:
        """The source's columns at these places, always cut at the same rows."""

    def _read(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        # Whether a row is empty depends on all its columns. They are read only once that is in doubt.
        done = 0
        for batch in self._text_batches(columns, 0):
            if empty_rows(batch) is not None:
                break
            done += batch.num_rows
            yield batch
        else:
            return
        for batch in self._text_batches(self.columns, done):
            yield without_empty_rows(batch).select(columns)

    def _text_batches(self, columns: list[str], start: int) -> Iterator[pa.RecordBatch]:
        rows = 0
        for batch in self._typed_batches([self._places[column] for column in columns]):
            rows += batch.num_rows
            if rows > start:
                self.fraction_read = rows / self._rows
                texts = [self._text(column, batch.column(place)) for place, column in enumerate(columns)]
                yield trimmed(pa.RecordBatch.from_arrays(texts, columns))

    def _text(self, column: str, values: pa.Array) -> pa.Array:
        try:
            return as_text(values)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            raise InputError(
                "In %(file)s, column %(column)s cannot be read as UTF-8 text.", file=self.name, column=column
            ) from None


class FrameTable(TypedTable):
    """A pandas, Polars or Arrow data frame."""

    def __init__(self, frame: Any, name: str) -> None:
        try:
            if hasattr(frame, "select_dtypes"):  # pandas, whose columns may mix numbers with text
                frame = frame.astype(dict.fromkeys(frame.columns[frame.dtypes == "object"], "string"))
            self._table = pa.table(frame)
        except (TypeError, ValueError):
            raise InputError(
                "%(file)s must be a path, or a data frame with uniquely named columns of one type each.",
                file=name,
            ) from None
        super().__init__(name, None, self._table.schema, self._table.num_rows)

    def _read(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        # A frame keeps its empty rows, so that row numbers are its own positions.
        return super()._read(columns) if self.path else self._text_batches(columns, 0)

    def _typed_batches(self, places: list[int]) -> Iterator[pa.RecordBatch]:
        for start in range(0, self._table.num_rows, BATCH_ROWS):
            part = self._table.select(places).slice(start, BATCH_ROWS)
            yield pa.RecordBatch.from_arrays([c.combine_chunks() for c in part.columns], part.column_names)
