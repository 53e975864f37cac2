import struct

import pytest

from linkage.pipeline.errors import InputError
from tests.linkage.pipeline.read.people import ROWS, read

COLUMNS = [("ID", "C", 4), ("NOMEMAE", "C", 30), ("DTNASC", "D", 8), ("CODMUNRES", "N", 10)]


def dbf(columns, records, header_end=b"\r"):
    width = 1 + sum(size for _, _, size in columns)
    header = struct.pack("<4BIHH20x", 3, 120, 1, 1, len(records), 33 + 32 * len(columns), width)
    header += b"".join(
        struct.pack("<11sc4xB15x", n.encode(), kind.encode(), size) for n, kind, size in columns
    )
    return header + header_end + b"".join(records) + b"\x1a"


def people(encoding="cp1252"):
    return [
        f" {record:4}{mother:30}{born.replace('-', ''):8}{town and town + '.00':>10}".encode(encoding)
        for record, mother, born, town in ROWS
    ]


@pytest.mark.parametrize("encoding", ["cp1252", "cp850"])
@pytest.mark.parametrize("header_end", [b"\r", b"\0"])
def test_a_dbf_reads_like_csv_without_its_deleted_and_blank_records(tmp_path, encoding, header_end):
    records = people(encoding)
    records[1:1] = [b"*" + records[0][1:], b" " * len(records[0])]
    (tmp_path / "A.DBF").write_bytes(dbf(COLUMNS, records, header_end))
    assert read(tmp_path / "A.DBF") == ([name for name, _, _ in COLUMNS], ROWS)


def test_foxpro_binary_columns_are_read(tmp_path):
    records = [b" " + struct.pack("<iii", 42, 2_451_283, 0), b" " + struct.pack("<iii", 43, 0, 0)]
    (tmp_path / "a.dbf").write_bytes(dbf([("ID", "I", 4), ("NASC", "T", 8)], records))
    assert read(tmp_path / "a.dbf")[1] == [["42", "1999-04-14"], ["43", ""]]


def test_a_truncated_dbf_and_a_dbc_are_refused(tmp_path):
    for name, cause in (("a.dbf", "should hold 4 records but holds 3"), ("a.dbc", "Expand it to DBF")):
        (tmp_path / name).write_bytes(dbf(COLUMNS, people())[:-10])
        with pytest.raises(InputError, match=cause):
            read(tmp_path / name)
