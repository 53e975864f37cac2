"""Ids on the command line: what an encoded file may show, and what a spreadsheet may run."""

from dataclasses import replace

import pytest
from django.urls import reverse

from linkage.pipeline.spec import Field, Spec, to_toml
from pareia.cli import main
from tests.linkage.pipeline.export.test_mart import rows_of, save

SPEC = Spec((Field("name", "full_name", ("name",), ("name",)), Field("born", "date", *[("birth_date",)] * 2)))


def cpf(number):
    digits = [int(digit) for digit in f"{number:09}"]
    for _ in range(2):
        rest = sum(digit * weight for weight, digit in enumerate(reversed(digits), 2)) % 11
        digits.append(0 if rest < 2 else 11 - rest)
    return "".join(map(str, digits))


@pytest.fixture
def encode(sample_files, tmp_path):
    def status(spec, *options, **more):
        people = rows_of(sample_files / "a.csv")
        rows = [row | {name: value(at, row) for name, value in more.items()} for at, row in enumerate(people)]
        (tmp_path / "spec.toml").write_text(to_toml(spec))
        (tmp_path / "key").write_text("a key that both holders have")
        files = ["--spec", tmp_path / "spec.toml", "--key-file", tmp_path / "key", "--out", tmp_path / "out"]
        code = main(["encode", save(tmp_path / "people.csv", rows), *map(str, files), *options])
        assert (tmp_path / "out").exists() == (code == 0)
        return code

    return status


@pytest.mark.parametrize("column", ["name", "birth_date", "mother_name"])
def test_a_personal_column_is_refused_as_the_id(encode, column, capsys):
    assert encode(replace(SPEC, id_a=column, id_b=column)) == 2
    assert f"column {column} could tell who" in capsys.readouterr().err


TELLING = {
    "a name that is not compared": lambda at, row: row["mother_name"],
    "a number and the name": lambda at, row: f"{at}-{row['name'].replace(' ', '_')}",
    "initials and the birth date": lambda at, row: row["name"][:2] + row["birth_date"].replace("-", ""),
    "an e-mail address": lambda at, row: f"u{at}@example.org",
    "a CPF": lambda at, row: cpf(7919 * at + 1),
}
MEANINGLESS = {
    "eleven digits": lambda at, row: str(70_000_000_000 + 7919 * at),
    "letters": lambda at, row: "".join("BCDFGHJKLM"[int(digit)] for digit in f"{at:05}"),
    "a year and a number": lambda at, row: f"SP {20200000 + at}",
}


@pytest.mark.parametrize("kind", TELLING | MEANINGLESS)
def test_an_id_is_judged_by_its_values_too(encode, kind):
    spec = replace(SPEC, id_a="patient_no", id_b="patient_no")
    assert encode(spec, patient_no=(TELLING | MEANINGLESS)[kind]) == (2 if kind in TELLING else 0)


def test_the_web_apps_spec_refuses_such_an_id(manager, project):
    form = {f"kind_{row}": "full_name" for row in range(9)} | {"a_0": "who", "b_0": "who"}
    address = reverse("linkage:encoding", args=[project.pk])
    assert "could tell who" in manager.post(address, form | {"id_b": "who"}).text
    assert "could tell who" in manager.post(address, form | {"id_a": "CPF"}).text
    assert "spec.toml" in manager.post(address, form | {"id_a": "id"})["Content-Disposition"]


def test_a_file_that_fits_both_sides_needs_its_side_named(encode, capsys):
    spec = Spec((Field("name", "full_name", ("name",), ("mother_name",)),))
    assert encode(spec) == 2
    assert "--side" in capsys.readouterr().err
    assert encode(spec, "--side", "b") == 0
    assert "as side b of the spec.\nEncoded: mother_name\n" in capsys.readouterr().out
    assert encode(Spec((replace(spec.fields[0], a=("nome",)),))) == 0
    assert "as side b" in capsys.readouterr().out


def test_ids_stay_exact_for_programs_and_are_safe_for_people(sample_files, tmp_path):
    starts = ["=1+", "+", "@", "-x", "'=2+"]
    files = [
        save(
            tmp_path / name,
            [row | {"id": starts[at % 5] + row["id"]} for at, row in enumerate(rows_of(sample_files / name))],
        )
        for name in ("a.csv", "b.csv")
    ]
    run, given = tmp_path / "run", [row["id"] for row in rows_of(tmp_path / "b.csv")]
    assert main(["link", *files, "--out", str(run)]) == 0
    assert all(link["id_b"] == given[int(link["row_b"])] for link in rows_of(run / "links.csv"))
    assert main(["sample", str(run), "--size", "40", "--out", str(tmp_path / "sample.csv")]) == 0
    for sheet in (run / "dubious.csv", tmp_path / "sample.csv"):
        pairs = rows_of(sheet)
        assert len(pairs) > 10 and {pair[side][0] for pair in pairs for side in ("id_a", "id_b")} == {"'"}
        pairs = list({pair["row_a"]: pair for pair in {p["row_b"]: p for p in pairs}.values()}.values())
        for kept in (("id_a", "id_b"), ("id_a", "id_b", "row_a", "row_b")):
            labels = [{name: pair[name] for name in kept} | {"label": "match"} for pair in pairs]
            options = ["--out", str(tmp_path / "again"), "--labels", save(tmp_path / "labels.csv", labels)]
            assert main(["link", *files, *options]) == 0
            decided = [
                link for link in rows_of(tmp_path / "again/links.csv") if link["decided_by"] == "reviewer"
            ]
            assert {(d["row_a"], d["row_b"]) for d in decided} == {(p["row_a"], p["row_b"]) for p in pairs}
