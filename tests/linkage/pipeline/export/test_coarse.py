import random
from datetime import date, timedelta

import pyarrow as pa
import pytest

from linkage.pipeline.errors import InputError
from linkage.pipeline.export.coarse import Coarsener
from linkage.pipeline.export.columns import Column, Form
from linkage.pipeline.export.hints import hints
from linkage.pipeline.read import open_table
from linkage.pipeline.spec import Field, Spec


def coarse(form, *columns, fields=(), layout=None):
    table = pa.table({f"c{place}": values for place, values in enumerate(columns)})
    column = Column(form, tuple(("a", name) for name in table.column_names))
    coarsener = Coarsener([column], {"a": open_table(table)}, Spec(fields), layout)
    return coarsener.values(column, {"a": table.to_batches()[0]}).to_pylist()


@pytest.mark.parametrize("layout", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d%m%Y", "%Y-%m-%d 10:30:00"])
def test_ages_and_days_follow_the_calendar(layout):
    chance = random.Random(1)
    pairs = [[date(1901, 1, 1) + timedelta(chance.randrange(45_000)) for _ in "se"] for _ in range(500)]
    pairs += [[date(2000, 2, 29), date(2021, *day)] for day in ((2, 28), (3, 1))] + [[date(2020, 5, 5)] * 2]
    starts, ends = ([day.strftime(layout) for day in days] for days in zip(*pairs, strict=True))
    assert coarse(Form.DAYS, starts, ends) == [(end - start).days for start, end in pairs]
    assert coarse(Form.AGE, starts, ends) == [
        end.year - start.year - ((end.month, end.day) < (start.month, start.day)) if end >= start else None
        for start, end in pairs
    ]


def test_what_cannot_be_read_is_left_empty():
    odd = ["ANA LIMA", "12345678909", "1990-02-30", "29 Rua A\n2927408", None]
    assert coarse(Form.YEAR, ["1990-05-14", *odd]) == [1990] + [None] * 5
    assert coarse(Form.MONTH, ["1990-05-14", *odd]) == ["1990-05"] + [None] * 5
    codes = ["2927408", "355030", "2927408.0"]
    assert coarse(Form.STATE, [*codes, "999999", *odd]) == ["29", "35", "29"] + [None] * 6


def test_a_date_that_the_run_took_as_missing_gives_nobody_an_age():
    born = Field("born", "date", ("c0",), ("c0",), missing=("1911-11-11",))
    assert coarse(Form.AGE, ["1911-11-11", "1990-01-02"], ["2020-01-01"] * 2, fields=(born,)) == [None, 29]


def test_dates_that_can_be_read_two_ways_are_not_guessed():
    days = ["01/02/2020", "01/03/2020"]
    with pytest.raises(InputError, match="two ways"):
        coarse(Form.MONTH, days)
    assert coarse(Form.MONTH, days, layout="dmy") == ["2020-02", "2020-03"]


def test_hints_offer_the_forms_that_fit_and_mark_what_could_identify():
    places = range(100)
    columns = {
        "MRN": [str(570_000 + 791 * place) for place in places],
        "x1": [f"-12.97{place:03}" for place in places],
        "baby_dob": [f"{place % 28 + 1:02}/03/2021" for place in places],
        "dt_alta": [""] * 100,
        "codmunres": ["292740"] * 100,
        "cid": [f"J{place}" for place in places],
    }
    found = {hint.column: hint for hint in hints(open_table(pa.table(columns)), Spec(), "a")}
    assert [name for name, hint in found.items() if hint.personal] == ["MRN", "x1", "baby_dob"]
    assert [name for name, hint in found.items() if Form.YEAR in hint.forms] == ["baby_dob", "dt_alta"]
    assert [name for name, hint in found.items() if Form.STATE in hint.forms] == ["codmunres"]
