"""dBASE and FoxPro tables, as DATASUS publishes them.

A 32-byte header gives the number of records and their length; 32 bytes then describe each column,
up to a 0x0D (0x00 in some DATASUS files). Records have a fixed width and start with `*` if deleted,
so a block of them is a byte matrix and a column is a slice of it.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from linkage.pipeline.errors import InputError, Message
from linkage.pipeline.read.table import Table, trimmed
from linkage.pipeline.read.text import Transcoder
from linkage.pipeline.read.typed import as_text

BLOCK = 1 << 23
_TEXT_TYPES = "CVNFDL"
_BINARY_TYPES = {("I", 4): "<i4", ("B", 8): "<f8", ("Y", 8): "<i8", ("T", 8): "<i4"}
_JULIAN_1970 = 2_440_588
_DAMAGED = Message("%(file)s is cut short or damaged. Copy it again.").template


@dataclass(frozen=True)
class _Column:
    name: str
    type: str
    start: int
    width: int


class DbfTable(Table):
    """Memo columns, whose text lies in another file, are left out."""

    path: Path

    def __init__(self, path: Path, name: str) -> None:
        with path.open("rb") as file:
            self._rows, self._data_start, self._width = struct.unpack("<4xIHH20x", file.read(32))
            descriptors = file.read(max(self._data_start - 32, 0))
        columns = _columns(descriptors, name)
        if not columns or columns[-1].start + columns[-1].width > self._width:
            raise InputError(_DAMAGED, file=name)
        present = (path.stat().st_size - self._data_start) // self._width
        if present != self._rows:
            raise InputError(
                "%(file)s should hold %(wanted)s records but holds %(found)s. Copy it again.",
                file=name,
                wanted=self._rows,
                found=max(present, 0),
            )
        columns = [c for c in columns if c.type in _TEXT_TYPES or (c.type, c.width) in _BINARY_TYPES]
        super().__init__(name, path, [column.name for column in columns])
        self._layout = dict(zip(self.columns, columns, strict=True))

    def _read(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        transcode = Transcoder(self.name)
        step = max(BLOCK // self._width, 1)
        with self.path.open("rb") as file:
            file.seek(self._data_start)
            for start in range(0, self._rows, step):
                count = min(step, self._rows - start)
                records = np.frombuffer(file.read(count * self._width), np.uint8).reshape(count, self._width)
                records = records[(records[:, 0] != ord("*")) & (records[:, 1:] & 0xDF).any(axis=1)]
                self.fraction_read = (start + count) / self._rows
                layout = [self._layout[column] for column in columns]
                yield trimmed(pa.RecordBatch.from_arrays(_values(records, layout, transcode), columns))


def _columns(descriptors: bytes, file: str) -> list[_Column]:
    columns, start = [], 1
    for place in range(0, len(descriptors) - 31, 32):
        if descriptors[place] in (0x0D, 0x00):
            break
        name, kind, width, decimals = struct.unpack_from("<11sc4xBB", descriptors, place)
        width += 256 * decimals if kind == b"C" else 0
        name = Transcoder(file)(name.split(b"\0")[0]).decode()
        columns.append(_Column(name, chr(kind[0]), start, width))
        start += width
    return columns


def _values(records: NDArray[np.uint8], layout: list[_Column], transcode: Transcoder) -> list[pa.Array]:
    """All the text columns are decoded in one call, so that each informs the choice of encoding."""
    count = len(records)
    cells = {column: records[:, column.start : column.start + column.width] for column in layout}
    texts = [column for column in layout if column.type in _TEXT_TYPES]
    lines = b"".join(_lines(cells[column]) for column in texts)
    split = pc.split_pattern(pa.array([transcode(lines)], pa.binary()), "\n").flatten().cast(pa.string())
    values = {column: split.slice(place * count, count) for place, column in enumerate(texts)}
    for column in layout:
        if column.type == "D":
            values[column] = pc.replace_substring_regex(values[column], r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3")
        elif column.type in "NF":
            values[column] = pc.replace_substring_regex(values[column], r"\.0* *$|^\*+$", "")
        elif column.type not in _TEXT_TYPES:
            values[column] = as_text(_numbers(cells[column], column))
    return [values[column] for column in layout]


def _lines(cells: NDArray[np.uint8]) -> bytes:
    lines = np.full((len(cells), cells.shape[1] + 1), ord("\n"), np.uint8)
    np.maximum(cells, ord(" "), out=lines[:, :-1])  # NUL padding and control characters become spaces
    return lines.tobytes()


def _numbers(cells: NDArray[np.uint8], column: _Column) -> pa.Array:
    numbers = np.ascontiguousarray(cells).view(_BINARY_TYPES[column.type, column.width])[:, 0]
    if column.type == "T":
        blank = (numbers == 0) | (numbers == 0x20202020)
        return pa.array(numbers - _JULIAN_1970, pa.date32(), mask=blank)
    return pa.array(numbers / 10_000 if column.type == "Y" else numbers)
