import zipfile
from datetime import date

import pytest
import xlsxwriter

from linkage.pipeline.errors import InputError
from tests.linkage.pipeline.read.people import HEADER, ROWS, read


def add_people(workbook, name, top=0):
    sheet = workbook.add_worksheet(name)
    sheet.write_row(top, 0, HEADER)
    for place, (record, mother, born, town) in enumerate(ROWS):
        row = top + 1 + place + (place > 1)
        sheet.write_string(row, 0, record)
        sheet.write_string(row, 1, mother)
        if born:
            sheet.write_datetime(row, 2, date.fromisoformat(born), workbook.add_format({"num_format": 14}))
        if town:
            sheet.write_number(row, 3, int(town))
    return sheet


def test_the_sheet_of_people_is_found_below_its_title(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        workbook.add_worksheet("Read me").write_column(0, 0, ["Notes", "Extracted in May"])
        add_people(workbook, "Data", top=2).merge_range("A1:D1", "Deaths, 2020")
        workbook.add_worksheet("Blank")
    assert read(tmp_path / "a.xlsx") == (HEADER, ROWS)


def test_no_sheet_of_people_is_dropped_silently(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        add_people(workbook, "2019")
        add_people(workbook, "2020")
    with pytest.raises(InputError, match=r"several sheets \(2019, 2020\)"):
        read(tmp_path / "a.xlsx")


def test_a_stray_far_cell_is_refused_before_loading(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        add_people(workbook, "Data").write("XFD9000", "x")
    with pytest.raises(InputError, match="reaches cell XFD9000"):
        read(tmp_path / "a.xlsx")


def test_a_truncated_workbook_and_a_zip_archive_are_refused(tmp_path):
    path = tmp_path / "a.xlsx"
    with xlsxwriter.Workbook(path) as workbook:
        add_people(workbook, "Data")
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match="is damaged"):
        read(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.csv", "id,name\n")
    with pytest.raises(InputError, match="ZIP archive"):
        read(path)
