"""Workbooks (XLSX, XLS, ODS). The format cannot be streamed, so its size is checked first."""

import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import fastexcel
import pyarrow as pa

from linkage.pipeline.errors import InputError, Message
from linkage.pipeline.kinds.headers import meaning
from linkage.pipeline.read import limits
from linkage.pipeline.read.header import FIRST_ROWS, find_header
from linkage.pipeline.read.table import unique_names
from linkage.pipeline.read.typed import FrameTable, without_midnight

_UNREADABLE = Message(
    "%(file)s is damaged, has a password, or is not a workbook. Save it again as XLSX or CSV."
).template


class ExcelTable(FrameTable):
    def __init__(self, path: Path, name: str, known: Sequence[str] = ()) -> None:
        try:
            if zipfile.is_zipfile(path):
                _check_archive(path, name)
            workbook = fastexcel.read_excel(path.read_bytes())
            sheets = {sheet: _sheet(workbook, sheet, name, known) for sheet in workbook.sheet_names}
        except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, RuntimeError):
            raise InputError(_UNREADABLE, file=name) from None
        super().__init__(_sheet_of_people(sheets, name), name)
        self.path = path


def _sheet(workbook: fastexcel.ExcelReader, sheet: str, name: str, known: Sequence[str]) -> pa.Table:
    loaded = workbook.load_sheet(sheet, header_row=None, dtypes="string", schema_sample_rows=1)
    if loaded.visible != "visible" or not loaded.height:
        return pa.table({})
    limits.check_columns(name, loaded.width)
    columns = [without_midnight(values.fill_null("")) for values in loaded.to_arrow().columns]
    header = find_header(
        list(zip(*(values[:FIRST_ROWS].to_pylist() for values in columns), strict=True)), known
    )
    if not header.names:
        return pa.table({})
    return pa.table(columns, names=unique_names(header.names)).slice(header.rows_above_data)


def _sheet_of_people(sheets: dict[str, pa.Table], name: str) -> pa.Table:
    """The one sheet that holds records; others may hold notes, a code book or totals."""
    filled = {sheet: table for sheet, table in sheets.items() if table.num_columns}
    if not filled:
        raise InputError("%(file)s is empty.", file=name)
    of_people = {
        sheet: table
        for sheet, table in filled.items()
        if sum(bool(about and about.kind) for about in map(meaning, table.column_names)) > 1
    }
    choices = of_people or filled
    if len(choices) > 1:
        raise InputError(
            "%(file)s has records on several sheets (%(sheets)s). Save them as one sheet.",
            file=name,
            sheets=", ".join(choices),
        )
    return next(iter(choices.values()))


def _check_archive(path: Path, name: str) -> None:
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if not any(member.filename in ("[Content_Types].xml", "content.xml") for member in members):
            raise InputError("%(file)s is a ZIP archive. Unpack it, or pack it with gzip.", file=name)
        unpacked = sum(member.file_size for member in members)
        limits.check_packing(name, path.stat().st_size, unpacked)
        if unpacked > limits.LARGEST_WORKBOOK:
            raise InputError("%(file)s unpacks to more than 2 GB. Save it as CSV.", file=name)
        for member in members:
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member.filename):
                with archive.open(member) as sheet:
                    _check_extent(sheet.read(1 << 16), name)


def _check_extent(start: bytes, name: str) -> None:
    """A sheet is loaded as one rectangle, so a stray cell far from the table could exhaust memory."""
    corner = re.search(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', start)
    if corner:
        width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(corner[1])))
        if width * int(corner[2]) > limits.MOST_CELLS:
            raise InputError(
                "A sheet of %(file)s reaches cell %(cell)s. Delete the stray cells, or save it as CSV.",
                file=name,
                cell=(corner[1] + corner[2]).decode(),
            )
