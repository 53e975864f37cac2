import csv
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from linkage.pipeline.export.columns import identifying_columns
from linkage.pipeline.guess.mapping import guess_spec
from linkage.pipeline.read import delimited, open_table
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
        [row | {"diagnosis": f"J{place}" if place % 5 else ""} for place, row in enumerate(b)],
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
        whole, unlinked = export("--rows", f"all-{side}"), export("--rows", f"unlinked-{side}")
        assert {row[f"row_{side}"] for row in whole} == set(range(count))
        assert {(row["row_a"], row["row_b"]) for row in whole if row["linked"]} == links
        assert len(whole) == len(links) + len(unlinked)
        assert all(row[f"{other}_sex"] is row[f"row_{other}"] is None for row in whole if not row["linked"])
        assert not any(row["linked"] for row in unlinked)


def test_identifying_columns_come_only_when_asked_for(export, capsys):
    assert [name for name in export()[0] if name[1] == "_"] == ["a_sex", "a_cost", "b_sex", "b_diagnosis"]
    assert export("--columns", "a_name", status=2) is None
    assert "need --identifying: name" in capsys.readouterr().err
    assert list(export("--columns", "a_name", "--identifying")[0])[-2:] == [
        "agreement_municipality",
        "a_name",
    ]
    assert export("--columns", "cost", status=2) is None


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


def test_columns_that_were_not_linked_on_can_still_identify(folder):
    people = rows_of(folder / "a.csv")
    names, places = [row["name"] for row in people], range(len(people))
    personal = {
        "nome": names,
        "endereco": [""] * len(names),
        "medico": names,
        "x1": names,
        "x2": [str(70_000_000_000 + 7919 * place) for place in places],
        "x3": [row["birth_date"] for row in people],
        "obs": ["fell at home"] * len(names),
    }
    others = {
        "raca": ["parda"] * len(names),
        "dt_inter": [f"2020-01-{place % 28 + 1:02}" for place in places],
        "diag_princ": [f"J{place}" for place in places],
        "x4": [str(place % 3) for place in places],
    }
    spec = guess_spec(open_table(pa.table({"nome": names})), None)
    assert identifying_columns(open_table(pa.table(personal | others)), spec, "a") == list(personal)
