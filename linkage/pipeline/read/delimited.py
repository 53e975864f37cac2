"""CSV and its kin. Arrow parses; this module cuts blocks at row ends and sees that no row is lost."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from linkage.pipeline.errors import InputError, Message
from linkage.pipeline.read import limits
from linkage.pipeline.read.header import FIRST_ROWS, find_header, usual_width
from linkage.pipeline.read.table import Table, empty_rows, trimmed, without_empty_rows
from linkage.pipeline.read.text import read_blocks

DELIMITERS = ",;\t|"
FIRST_BLOCK = 1 << 18
BLOCK = 1 << 22

_OPEN_QUOTE = Message(
    "In %(file)s, a quotation mark on line %(line)s is never closed. Close or remove it."
).template
_LONG_ROW = Message("In %(file)s, line %(line)s is longer than 4 MB.").template
_RAGGED = Message(
    "In %(file)s, line %(line)s does not fit the header: %(wanted)s values expected, %(found)s found."
).template


class DelimitedTable(Table):
    path: Path

    def __init__(self, path: Path, name: str, known: Sequence[str] = ()) -> None:
        start = b""
        for block, _ in read_blocks(path, name, FIRST_BLOCK, FIRST_BLOCK):
            start += block
            if len(start) > limits.LONGEST_ROW or max(start.count(b"\n"), start.count(b"\r")) > FIRST_ROWS:
                break
        if start.startswith((b"%PDF", b"<?xml", b"<html")) or len(re.findall(rb"[\1-\6]", start[:999])) > 1:
            raise InputError("%(file)s is not a CSV, Excel, Parquet or DBF file.", file=name)
        lines = list(islice(io.StringIO(start.decode(), newline=""), FIRST_ROWS))
        readings = {delimiter: _split(lines, delimiter) for delimiter in DELIMITERS}
        self._delimiter = max(DELIMITERS, key=lambda each: usual_width(readings[each][0])[::-1])
        rows, line_counts = readings[self._delimiter]
        header = find_header(rows, known)
        self._data_start = len("".join(lines[: line_counts[header.rows_above_data]]).encode())
        self._newline = b"\r" if start.count(b"\r") > 2 * start.count(b"\n") else b"\n"
        super().__init__(name, path, header.names)

    def _read(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        rest, offset = b"", 0  # what is not parsed yet, and where in the text it starts
        for block, self.fraction_read in read_blocks(self.path, self.name, FIRST_BLOCK, BLOCK):  # noqa: B020
            text = rest + block
            if offset < self._data_start:
                skipped = min(self._data_start - offset, len(text))
                text, offset = text[skipped:], offset + skipped
            batches, used = self._parse_rows(text, text.rfind(self._newline) + 1, offset, columns)
            yield from batches
            rest, offset = text[used:], offset + used
            if len(rest) > limits.LONGEST_ROW:
                if self._newline in rest:
                    raise self._error(_OPEN_QUOTE, offset)
                raise self._error(_LONG_ROW, offset)
        text = rest.rstrip(b"\x1a") + self._newline  # DOS marks the end of a file with 0x1A
        batches, used = self._parse_rows(text, len(text), offset, columns)
        if used < len(text):
            raise self._error(_OPEN_QUOTE, offset + used)
        yield from batches

    def _parse_rows(
        self, text: bytes, end: int, offset: int, columns: list[str]
    ) -> tuple[list[pa.RecordBatch], int]:
        """The whole rows in `text[:end]`, and the number of bytes that they take."""
        if not end:
            return [], 0
        try:
            batch = self._parse(text, end, columns)
            if empty_rows(batch) is None and self._one_row_a_line(text, end, batch.num_rows):
                return [batch], end
        except pa.ArrowInvalid:
            pass
        return self._parse_with_care(text[:end], offset, columns)

    def _one_row_a_line(self, text: bytes, end: int, rows: int) -> bool:
        if b'"' not in text:
            return True
        last_line = text[text.rfind(self._newline, 0, end - 1) + 1 : end]
        return text.count(self._newline, 0, end) == rows and self._whole_rows(last_line) == len(last_line)

    def _parse_with_care(
        self, text: bytes, offset: int, columns: list[str]
    ) -> tuple[list[pa.RecordBatch], int]:
        """For a block with empty rows, ragged rows or values that span lines."""
        quoted = b'"' in text
        end = self._whole_rows(text) if quoted else len(text)
        if not end:
            return [], 0
        ragged: list[arrow_csv.InvalidRow] = []

        def judge(row: arrow_csv.InvalidRow) -> str:
            if not row.text.strip(f' \t"{self._delimiter}'):
                return "skip"
            ragged.append(row)
            return "error"

        try:
            batch = self._parse(text, end, self.columns, judge)
        except pa.ArrowInvalid:
            row = ragged[0]
            line = re.search(rb"(?<![^\r\n])" + re.escape(row.text.encode()) + rb"(?![^\r\n])", text)
            template = _OPEN_QUOTE if self._newline.decode() in row.text else _RAGGED
            place = offset + (line.start() if line else 0)
            raise self._error(
                template, place, found=row.actual_columns, wanted=row.expected_columns
            ) from None
        if quoted and (swallowed := self._swallowed_rows(batch)):
            raise self._error(_OPEN_QUOTE, offset + max(text.find(swallowed.encode()), 0))
        return [without_empty_rows(batch).select(columns)], end

    def _parse(self, text: bytes, end: int, columns: list[str], judge: object = None) -> pa.RecordBatch:
        table = arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(text).slice(0, end)),
            arrow_csv.ReadOptions(use_threads=False, block_size=end + 1, column_names=self.columns),
            arrow_csv.ParseOptions(delimiter=self._delimiter, invalid_row_handler=judge),
            arrow_csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(columns, pa.string()), include_columns=columns
            ),
        )
        arrays = [each.chunk(0) if each.num_chunks == 1 else each.combine_chunks() for each in table.columns]
        return trimmed(pa.RecordBatch.from_arrays(arrays, columns))

    def _whole_rows(self, text: bytes) -> int:
        """Bytes up to the first row with an open quote. Arrow would read on, swallowing the next rows."""
        mark = re.escape(self._delimiter)
        value = (
            rf'(?>"(?:[^"]++|"")*+" *(?=[{mark}\r\n])'  # quoted, and closed at the end of the value
            rf'|"(?:[^"\r\n]++|"")*+"[^{mark}\r\n]*+'  # starts with a quoted word
            rf'|(?!")[^{mark}\r\n]*+)'
        )
        found = re.match(rf"(?:{value}(?:{mark}{value})*+[\r\n])*+".encode(), text)
        return found.end() if found else 0

    def _swallowed_rows(self, batch: pa.RecordBatch) -> str | None:
        """A value made of whole rows, as two stray quotes in one column leave."""
        width = batch.num_columns
        for place, values in enumerate(batch.columns if width > 2 else []):
            spanning = values.filter(pc.match_substring(values, self._newline.decode()))
            suspects = spanning.filter(pc.greater(pc.count_substring(spanning, self._delimiter), width - 2))
            for value in suspects.to_pylist():
                first, *middle, last = (line.count(self._delimiter) for line in value.splitlines())
                if (first, last) == (width - 1 - place, place) and set(middle) <= {0, width - 1}:
                    return str(value)
        return None

    def _error(self, template: str, offset: int, **values: int) -> InputError:
        """Lines are counted only now, so that sound files do not pay for it."""
        line = 1
        for block, _ in read_blocks(self.path, self.name, FIRST_BLOCK, BLOCK):
            line += block.count(self._newline, 0, offset)
            offset -= len(block)
            if offset <= 0:
                break
        return InputError(template, file=self.name, line=line, **values)


def _split(lines: list[str], delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The rows in these lines, and how many lines lie above each row and above the end."""
    reader = csv.reader(lines, delimiter=delimiter)
    rows, line_counts = [], [0]
    try:
        for row in reader:
            rows.append(row)
            line_counts.append(reader.line_num)
    except csv.Error:  # an overlong value, which reading the data reports
        pass
    return rows, line_counts
