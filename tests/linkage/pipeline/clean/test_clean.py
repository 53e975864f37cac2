import random
import unicodedata
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pytest

from linkage.pipeline.clean.survey import Surveyor
from linkage.pipeline.errors import InputError
from linkage.pipeline.kinds.date.reading import layout_votes, read_dates, settle_layout
from linkage.pipeline.kinds.name.cleaning import without_newborns
from linkage.pipeline.spec import Field, Spec


def cleaned(kind, values, **settings):
    field = Field("f", kind, ("f",), ("f",), **settings)
    surveyor = Surveyor(Spec((field,)), "a", "a.csv")
    surveyor.add(pa.record_batch({"f": values}))
    return surveyor.finish().clean(field, pa.array(values)).to_pylist()


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("  João  da Conceição-e-Silva.", "JOAO CONCEICAO SILVA"),
        (unicodedata.normalize("NFD", "José d'Ávila"), "JOSE DAVILA"),
        ("Do Van Minh", "DO VAN MINH"),
        ("Minh Do", "MINH DO"),
        ("Łukasz Weiß", "LUKASZ WEISS"),
        ("王伟", "WANG WEI"),
        ("FERNANDO NASCIMENTO", "FERNANDO NASCIMENTO"),
        ("Rnaldo Filho", "RNALDO FILHO"),
        ("Baby Joseph", "BABY JOSEPH"),
        ("não informado", ""),
        ("N/A", ""),
        ("???", ""),
    ],
)
def test_names(typed, expected):
    assert cleaned("full_name", [typed]) == [expected]


def test_short_real_names_are_not_placeholders():
    assert cleaned("given_name", ["Na", "Nan", "Nil", "unknown"]) == ["NA", "NAN", "NIL", ""]


def test_a_newborn_s_name_is_its_mother_s():
    typed = [
        "RN DE ANA SOUZA",
        "RN2 Ana de Souza",
        "Recém-nascido de Ana Souza",
        "Filho de Ana Souza",
        "ANA",
        "RN",
    ]
    names, mothers, _ = without_newborns(pa.array(typed), ())
    assert names.to_pylist() == ["", "", "", "", "ANA", ""]
    assert mothers.to_pylist() == [*["ANA SOUZA"] * 4, "", ""]


@pytest.mark.parametrize(
    "codes", ["1 2 9", "1 3 0", "M F I", "masculino Feminino ignorado", "H M NA", "1.0 2.0 9.0"]
)
def test_sex_however_it_is_coded(codes):
    assert cleaned("sex", codes.split()) == ["M", "F", ""]


def test_municipalities_codes_and_declared_fillers():
    towns = ["2927408", "292740", "2927408.0", "São Paulo", "999999", "3550308"]
    assert cleaned("municipality", towns, missing=("355030",)) == [*["292740"] * 3, "SAO PAULO", "", ""]
    codes = ["012.345.678-90", "1234567890", "000.000.000-00", "99999999999"]
    assert cleaned("code", codes) == ["1234567890", "1234567890", "", ""]


def test_codes_that_a_spreadsheet_took_for_numbers():
    towns = ["2.927.408", "2 927 408", "2,927,408", "2.927408E+06", "2,9274E+6", "2.93E+06"]
    assert cleaned("municipality", towns) == [*["292740"] * 5, ""]
    assert cleaned("code", ["+55 71 3333", "1E5"]) == ["55713333", "1E5"]
    with pytest.raises(InputError, match="rounded column f"):
        cleaned("code", ["1.23457E+10", "9.87654E+10", "", "123"])


def test_a_year_may_come_from_a_whole_date():
    assert cleaned("year", ["1999", "1999-04-14", "14/04/1999", "14041999", ""]) == [*["1999"] * 4, ""]


@pytest.mark.parametrize(
    "pattern",
    [
        "%d%m%Y",
        "%Y%m%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%Y-%m-%dT08:30:00",
        "%d.%m.%Y 00:00",
        "%d%b%Y",
        "%B %d, %Y",
        "bare",
        "excel",
    ],
)
def test_every_layout_reads_back(pattern):
    rng = random.Random(1)
    days = [date(1905, 1, 1) + timedelta(rng.randrange(44_000)) for _ in range(300)]
    write = {
        "bare": lambda day: f"{day:%d%m%Y}".lstrip("0"),
        "excel": lambda day: str((day - date(1899, 12, 30)).days),
    }
    typed = [write.get(pattern, lambda day: day.strftime(pattern))(day) for day in days]
    expected = [
        day.isoformat() if not 1850 <= int(text[:5] if text.isdigit() else 0) <= 2099 or len(text) > 4 else ""
        for day, text in zip(days, typed, strict=True)
    ]
    assert cleaned("date", typed) == expected


def test_impossible_dates_are_missing():
    typed = pa.array(["31022001", "00000000", "29021999", "01011900", "99999999", "abc", "", "29022000"])
    assert read_dates(typed, "dmy").tolist() == [0] * 7 + [20000229]


@pytest.mark.parametrize("typed", [["01/02/1990", "03/04/1985"], ["25/02/1990", "02/25/1990"] * 5])
def test_day_and_month_that_cannot_be_told_apart_are_asked_about(typed):
    with pytest.raises(InputError, match="could be dmy or mdy"):
        cleaned("date", typed)
    assert cleaned("date", typed, layout_a="dmy")[0].startswith("1990-02")


def test_a_given_layout_yields_to_values_that_plainly_have_another():
    assert cleaned("date", ["19990414", "19851230"], layout_a="dmy") == ["1999-04-14", "1985-12-30"]


def test_one_late_value_settles_a_layout():
    votes = layout_votes(pa.array(["01/02/1990"] * 1000)) + layout_votes(pa.array(["02/25/1990"]))
    assert settle_layout(votes, None, "a.csv", "born") == "mdy"
    assert not np.any(layout_votes(pa.array(["1990-02-01", ""])))
