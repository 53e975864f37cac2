import csv
import shutil
from datetime import date, timedelta

import pyarrow.parquet as pq
import pytest

from linkage.pipeline.read import delimited
from linkage.pipeline.synthetic import write_people
from pareia.cli import main


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def save(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return str(path)


def admitted(place):
    return date(2020, 1, 1) + timedelta(7 * place)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A linked run in which B's first records come twice, and a deduplication of that B."""
    folder = tmp_path_factory.mktemp("mart")
    write_people(folder, 400, 200)
    a, b = rows_of(folder / "a.csv"), rows_of(folder / "b.csv")
    b += [row | {"id": f"again{place}"} for place, row in enumerate(b[:20])]
    save(folder / "a.csv", [row | {"cost": place} for place, row in enumerate(a)])
    save(
        folder / "b.csv",
        [
            row | {"diagnosis": f"J{place}" if place % 5 else "", "admitted": f"{admitted(place):%m/%d/%Y}"}
            for place, row in enumerate(b)
        ],
    )
    assert main(["link", str(folder / "a.csv"), str(folder / "b.csv"), "--out", str(folder / "run")]) == 0
    assert main(["dedupe", str(folder / "b.csv"), "--out", str(folder / "deduped")]) == 0
    return folder


@pytest.fixture
def export(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "FIRST_BLOCK", 2000)
    monkeypatch.setattr(delimited, "BLOCK", 3000)

    def mart(*options, run="run", files=("a.csv", "b.csv"), status=0):
        out = tmp_path / "mart.parquet"
        out.unlink(missing_ok=True)
        paths = [str(folder / name) for name in (run, *files)]
        assert main(["export", *paths, "--out", str(out), *options]) == status
        return pq.read_table(out).to_pylist() if out.exists() else None

    return mart


def test_linked_records_are_the_links_joined_with_both_files(folder, export):
    mart, links = export("--identifying"), rows_of(folder / "run/links.csv")
    assert len(links) > 100
    assert [(r["a_id"], r["b_id"], str(r["score"]), r["decided_by"]) for r in mart] == [
        (link["id_a"], link["id_b"], link["score"], link["decided_by"]) for link in links
    ]
    for row in mart:
        assert row["a_cost"] == str(row["row_a"])
        assert row["b_diagnosis"] == (f"J{row['row_b']}" if row["row_b"] % 5 else None)
        assert row["a_name"] != row["b_name"] or row["agreement_name"] == 10_000
        assert row["b_mother_name"] or row["agreement_mother_name"] is None


def test_whole_files_carry_a_link_flag_and_lose_no_record(export):
    links = {(row["row_a"], row["row_b"]) for row in export()}
    for side, other, count in (("a", "b", 400), ("b", "a", 220)):
        whole, unlinked = (
            export("--rows", f"{rows}-{side}", "--columns", "a_sex", "b_sex") for rows in ("all", "unlinked")
        )
        assert f"{other}_sex" not in unlinked[0]
        assert {row[f"row_{side}"] for row in whole} == set(range(count))
        assert {(row["row_a"], row["row_b"]) for row in whole if row["linked"]} == links
        assert len(whole) == len(links) + len(unlinked)
        assert all(row[f"{other}_sex"] is row[f"row_{other}"] is None for row in whole if not row["linked"])
        assert not any(row["linked"] for row in unlinked)


def test_a_mart_has_only_the_columns_that_are_named(export, capsys):
    bare = list(export()[0])
    assert bare[:3] == ["row_a", "row_b", "linked"] and bare[-1] == "agreement_municipality"
    assert "Name those that you want" in capsys.readouterr().out
    for options in ([], ["--identifying"]):
        assert list(export("--columns", "b_sex", "a_name", *options)[0]) == [*bare, "a_name", "b_sex"]
    assert export("--columns", "cost", status=2) is None
    assert export("--age", "a_birth_date", "b_nothing", status=2) is None


def test_coarse_forms_come_without_the_values_that_they_are_made_of(folder, export):
    forms = "--year a_birth_date --month b_admitted --state a_municipality"
    spans = "--age a_birth_date b_admitted --days b_admitted a_birth_date"
    mart, people = export("--rows", "all-b", *forms.split(), *spans.split()), rows_of(folder / "a.csv")
    names = list(mart[0])[-5:]
    assert names == [
        "year_a_birth_date", "month_b_admitted", "state_a_municipality",
        "age_a_birth_date_to_b_admitted", "days_b_admitted_to_a_birth_date",
    ]  # fmt: skip
    assert not [name for name in mart[0] if name[1] == "_"]
    assert 100 < sum(row["linked"] for row in mart) < len(mart)
    for row in mart:
        event, expected = admitted(row["row_b"]), [None] * 5
        expected[1] = f"{event:%Y-%m}"
        if row["linked"]:
            born = date.fromisoformat(people[row["row_a"]]["birth_date"])
            age = event.year - born.year - ((event.month, event.day) < (born.month, born.day))
            expected[0], expected[2] = born.year, people[row["row_a"]]["municipality"][:2]
            expected[3:] = age if age >= 0 else None, (born - event).days
        assert [row[name] for name in names] == expected


def test_a_coarse_form_of_the_wrong_column_is_refused(export, capsys):
    assert export("--state", "a_name", status=2) is export("--year", "b_sex", status=2) is None
    errors = capsys.readouterr().err
    assert "name of a.csv holds no IBGE code" in errors and "sex of b.csv holds no date" in errors


def test_with_no_file_a_mart_has_row_numbers_and_evidence(export):
    assert [row["row_a"] for row in export(files=())] == [row["row_a"] for row in export()]


def test_a_file_that_was_sorted_since_is_refused(folder, export, capsys):
    save(folder / "sorted.csv", sorted(rows_of(folder / "a.csv"), key=lambda row: row["name"]))
    assert export(files=["sorted.csv"], status=2) is None
    assert "sorted.csv is not the file that was linked" in capsys.readouterr().err


def test_an_input_is_never_overwritten(folder, tmp_path):
    copy = shutil.copy(folder / "a.csv", tmp_path)
    assert main(["export", str(folder / "run"), copy, "--out", copy]) == 2
    assert rows_of(tmp_path / "a.csv") == rows_of(folder / "a.csv")


def test_a_deduplicated_file_comes_with_its_clusters(folder, export):
    mart = export("--rows", "all-a", "--identifying", run="deduped", files=["b.csv"])
    assert [(row["a_id"], str(row["cluster"]), row["linked"]) for row in mart] == [
        (row["id"], row["cluster"], int(row["size"] != "1"))
        for row in rows_of(folder / "deduped/clusters.csv")
    ]
    direct = [row for row in mart if row["linked_row"] is not None]
    assert len(direct) >= 20
    assert all(mart[row["linked_row"]]["cluster"] == row["cluster"] and row["score"] for row in direct)
