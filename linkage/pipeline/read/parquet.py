"""Parquet files, read a batch at a time and only in the columns asked for."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from linkage.pipeline.errors import InputError
from linkage.pipeline.read import limits
from linkage.pipeline.read.table import BATCH_ROWS
from linkage.pipeline.read.typed import TypedTable


class ParquetTable(TypedTable):
    path: Path

    def __init__(self, path: Path, name: str) -> None:
        with _opened(path, name) as file:
            schema, metadata = file.schema_arrow, file.metadata
        if len(set(schema.names)) < len(schema.names):
            raise InputError("%(file)s has two columns of one name. Rename one.", file=name)
        unpacked = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
        limits.check_packing(name, path.stat().st_size, max(unpacked, metadata.num_rows))
        self._names = schema.names
        super().__init__(name, path, schema, metadata.num_rows)

    def _typed_batches(self, places: list[int]) -> Iterator[pa.RecordBatch]:
        names = [self._names[place] for place in places]
        with _opened(self.path, self.name) as file:
            for group in range(file.num_row_groups):
                for batch in file.iter_batches(BATCH_ROWS, [group], names, use_threads=False):
                    yield batch.select(names)


@contextmanager
def _opened(path: Path, name: str) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
            yield file
    except (pa.ArrowException, OSError):
        raise InputError("%(file)s is cut short or damaged. Copy it again.", file=name) from None
