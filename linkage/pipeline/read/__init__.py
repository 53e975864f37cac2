"""Open a file or a data frame as a table of text (docs/files.md)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from linkage.pipeline.errors import InputError
from linkage.pipeline.read.table import Table

__all__ = ["Table", "open_table"]

_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_DBF_VERSIONS = b"\x03\x30\x31\x32\x83\x8b\xf5"


def open_table(source: Any, name: str | None = None, columns: Sequence[str] = ()) -> Table:
    """Open a path or a data frame; `name` is what messages call it.

    A file that was read before is given the `columns` found then, so that its rows keep their numbers.
    The format is told from a file's first bytes, since extensions are often wrong. Each reader is
    imported on use, which keeps the libraries of the other formats out of a run's start-up.
    """
    if isinstance(source, Table):
        return source
    if not isinstance(source, str | Path):
        from linkage.pipeline.read.typed import FrameTable

        return FrameTable(source, name or "data frame")
    path = Path(source)
    name = name or path.name
    if not path.is_file():
        raise InputError("%(file)s is not a file that can be read. Check its path.", file=name)
    with path.open("rb") as file:
        start = file.read(32)
    if name.lower().endswith(".dbc"):
        raise InputError("%(file)s is a compressed DBC file. Expand it to DBF with TabWin first.", file=name)
    if start.startswith(b"PAR1"):
        from linkage.pipeline.read.parquet import ParquetTable

        return ParquetTable(path, name)
    if start.startswith(_WORKBOOK_MARKS):
        from linkage.pipeline.read.excel import ExcelTable

        return ExcelTable(path, name, columns)
    if len(start) == 32 and start[0] in _DBF_VERSIONS and start[2] <= 12 and start[12:14] == b"\0\0":
        from linkage.pipeline.read.dbf import DbfTable

        return DbfTable(path, name)
    from linkage.pipeline.read.delimited import DelimitedTable

    return DelimitedTable(path, name, columns)
