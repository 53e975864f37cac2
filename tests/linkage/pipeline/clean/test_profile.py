import json
import random

import pyarrow as pa
import pytest

from linkage.pipeline.clean.preview import preview
from linkage.pipeline.clean.profile import Count, profile
from linkage.pipeline.read import open_table
from linkage.pipeline.spec import Field, Spec
from pareia.cli import main

MOTHER = Field("mother", "mother_name", ("mother",), ("mother",))
BORN = Field("born", "date", ("born",), ("born",))
SEX = Field("sex", "sex", ("sex",), ("sex",))


@pytest.fixture(scope="module")
def people():
    chance = random.Random(1)
    rows = [
        {
            "id": str(row),
            "mother": "".join(chance.choices("BCDFGH", k=8)) + " LIMA",
            "born": f"{chance.randint(1, 28):02}{chance.randint(1, 12):02}{chance.randint(1940, 2010)}",
            "sex": "MF"[row % 2],
        }
        for row in range(2000)
    ]
    planted = [
        ("mother", "", 30), ("mother", "Ignorado", 20), ("mother", "???", 3), ("mother", "A Mesma", 40),
        ("mother", "Inês da Conceição", 1), ("born", "31022001", 4), ("born", "00000000", 6),
        ("born", "01011970", 100), ("id", "1999", 2), ("id", "", 5),
    ]  # fmt: skip
    places = iter(rows)
    for column, value, count in planted:
        for _ in range(count):
            next(places)[column] = value
    rows[1500] = {**rows[1501], "id": "copy"}
    return pa.Table.from_pylist(rows)


def test_what_was_planted_is_counted(people):
    found = profile(open_table(people), Spec((MOTHER, BORN, SEX), id_a="id"), "a")
    mother, born, sex = found.fields
    assert (found.rows, found.repeated_ids, found.blank_ids, found.repeated_rows) == (2000, 2, 5, 1)
    assert (mother.blank, mother.invalid, mother.fillers) == (30, 3, 20)
    assert (born.blank, born.invalid, born.fillers) == (0, 10, 100)
    assert born.discarded == [Count("01011970", 100), Count("00000000", 6), Count("31022001", 4)]
    assert [count for count in mother.commonest if count.suspect] == [Count("A MESMA", 40, suspect=True)]
    assert mother.examples[0] == ("Inês da Conceição", "INES CONCEICAO")
    assert sex.bits == 1.0 < mother.bits < born.bits
    assert not any(count.suspect for count in sex.commonest + born.commonest)


def test_a_declared_filler_becomes_missing(people):
    declared = Field(**vars(MOTHER) | {"missing": ("A MESMA",)})
    (mother,) = profile(open_table(people), Spec((declared,)), "a").fields
    assert mother.fillers == 60
    assert not any(count.suspect for count in mother.commonest)


def test_a_field_with_no_value_is_worth_nothing():
    table = open_table(pa.table({"id": ["1"], "mother": [""]}))
    (mother,) = profile(table, Spec((MOTHER,)), "a").fields
    assert (mother.blank, mother.bits, mother.commonest) == (1, 0, [])


def test_the_preview_asks_about_dates_that_read_two_ways():
    table = open_table(pa.table({"born": ["01/02/1990", "03/04/1985"]}))
    assert preview(table, BORN, "a").ambiguous
    answered = Field(**vars(BORN) | {"layout_a": "mdy"})
    assert preview(table, answered, "a").examples[0] == ("01/02/1990", "1990-01-02")


def test_the_command_prints_text_or_json(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("id;nome;nascimento\n1;Ana;31/01/1990\n1;NULL;31/02/1990\n")
    assert main(["profile", str(tmp_path / "a.csv")]) == 0
    assert "read as missing: '31/02/1990' (1)" in capsys.readouterr().out
    main(["profile", str(tmp_path / "a.csv"), "--json"])
    assert json.loads(capsys.readouterr().out)["repeated_ids"] == 1
