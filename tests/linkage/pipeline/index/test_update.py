import json
import os
import random
import shutil
from pathlib import Path

import polars as pl
import pytest

import pareia
from accuracy.stats.groupings import cleaned_fields
from linkage.pipeline import index
from linkage.pipeline.encode import spool
from linkage.pipeline.index.sources import opened
from linkage.pipeline.resolve import edges, grouping, members
from linkage.pipeline.search.shards import link_shard
from pareia.cli import main
from tests.linkage.pipeline.index.conftest import groups
from tests.linkage.pipeline.linked import HEADER, read_rows, write_rows

ALL = ["cohort.csv", "visits.csv", "deaths.csv"]
FEW = 12  # errors, among about 600 true pairs
PERSON = ("VALDIRENE QUEIROZ TAVARES", "IOLANDA BRAGA QUEIROZ", "1984-03-07", "F", "2927408")


def summary(out="index"):
    return json.loads(Path(out, "summary.json").read_text())


def test_sources_with_their_own_columns_are_grouped_with_no_options(office):
    ids = office.resolve(*ALL)
    rows = read_rows(office.folder / "index" / "people.csv")
    assert list(rows[0]) == ["source", "id", "row", "person"]
    assert [(row["id"], int(row["row"])) for row in rows if row["source"] == "deaths"] == [
        (record[0], row) for row, record in enumerate(office.deaths)
    ]
    assert len(rows) == len(ids) == 2400
    assert office.errors(ids) <= FEW
    assert Path("index/changes.csv").read_text() == "update,old,new,change\n"
    assert summary()["index"]["people"] == len(set(ids.values()))
    assert not set(ids.values()) & set(office.resolve(*ALL, out="other").values())


def test_groups_do_not_depend_on_the_order_of_files_or_rows_or_on_shards(office, monkeypatch):
    expected = groups(office.resolve(*ALL))
    for name in ("cohort", "visits", "deaths"):
        office.write(name, random.Random(1).sample(rows := getattr(office, name), len(rows)))
    monkeypatch.setattr(spool, "SHARD_ROWS", 300)
    assert groups(office.resolve(*ALL[::-1], out="other")) == expected


def test_chunks_batches_and_other_machines_do_as_well(office, monkeypatch):
    def elsewhere(folder, shards):
        for shard in shards:
            link_shard(folder, shard, "cpu")
            yield shard

    for module, name in ((spool, "SHARD_ROWS"), (edges, "CHUNK_ROWS"), (grouping, "BATCH_ROWS")):
        monkeypatch.setattr(module, name, 500)
    fractions = []
    index.update(
        Path("index"),
        opened((None, name) for name in ALL),
        executor=elsewhere,
        progress=lambda p: fractions.append(p.fraction),
    )
    assert office.errors(office.ids()) <= FEW
    assert [round(each, 6) for each in fractions] == sorted(round(each, 6) for each in fractions)


@pytest.mark.parametrize("order", [ALL, ["visits.csv", "deaths.csv", "cohort.csv"]])
def test_files_added_as_they_come_keep_ids_and_log_every_change(office, order):
    before, log = office.resolve(order[0]), []
    for update, name in enumerate(order[1:], 2):
        shutil.move(order[update - 2], f"gone-{update}")
        after = office.resolve(name)
        moved = {(old, after[record]) for record, old in before.items() if after[record] != old}
        log += sorted((str(update), *pair) for pair in moved)
        assert len(moved) <= 5
        before = after
    assert sorted((row["update"], row["old"], row["new"]) for row in office.changes()) == log
    assert office.errors(after) <= FEW


def test_a_small_file_is_sought_alone(office):
    office.resolve(*ALL[:2])
    whole = summary()["counts"]["comparisons"]
    office.resolve("deaths.csv")
    assert summary()["counts"]["comparisons"] < whole / 10


def test_a_source_is_added_once_replaced_on_request_and_withdrawn(office):
    first = office.resolve(*ALL)
    before = office.snapshot()
    assert office.resolve("deaths.csv") == first
    assert office.snapshot() == before

    (changed, _, *others), new = office.deaths, ("new", *office.cohort[0][1:])
    office.write("deaths", [new, *others[::-1], (changed[0], changed[1] + "S", *changed[2:])])
    assert "another source named deaths" in office.refused("resolve", "deaths.csv")
    second = office.resolve("deaths.csv", "--replace")
    assert second.pop(("deaths", "new")) == first["cohort", office.cohort[0][0]]
    assert second == {
        record: id_ for record, id_ in first.items() if record != ("deaths", office.deaths[1][0])
    }

    third = office.resolve("--withdraw", "visits")
    assert {source for source, _ in third} == {"cohort", "deaths"}
    assert sum(first.get(record, id_) != id_ for record, id_ in third.items()) <= 1
    retired = set(first.values()) - set(third.values())
    assert retired
    assert not retired & set(office.resolve("visits.csv").values())


def test_a_later_record_merges_two_people_and_going_back_splits_them(office, monkeypatch):
    monkeypatch.setattr(members, "HOLD", 1)
    name, (_, mother, born, *rest) = "MARIA QUEIROZ TAVARES", PERSON
    parts = [("one", name, "", "", *rest), ("two", "MARIA", mother, born, *rest)]
    office.write("cohort", [parts[0], *office.cohort])
    office.write("visits", [parts[1], *office.visits])
    office.write("deaths", [("both", name, *PERSON[1:]), *office.deaths])
    first = office.resolve(*ALL[:2], out="first")
    one, two = first["cohort", "one"], first["visits", "two"]
    assert one != two
    index.update(Path("second"), opened([(None, "deaths.csv")]), earlier=Path("first"))
    assert office.ids("first") == first
    assert [office.ids("second")[record] for record in (("visits", "two"), ("deaths", "both"))] == [one, one]

    index.go_back(Path("index"), Path("second"), Path("first"))
    assert groups(back := office.ids()) == groups(first)
    assert back["visits", "two"] not in (one, two)
    log = [tuple(row.values()) for row in office.changes() if one in row.values()]
    assert log == [("2", two, one, "merge"), ("3", one, back["visits", "two"], "split")]


def test_labels_hold_in_later_updates_until_they_are_corrected(office):
    office.write("deaths", [(office.cohort[0][0], *office.cohort[5][1:]), *office.deaths])
    ids, one, other = office.resolve("cohort.csv", "deaths.csv"), office.cohort[0][0], office.cohort[5][0]
    assert ids["deaths", one] == ids["cohort", other]
    header = ["source_a", "id_a", "source_b", "id_b", "label"]
    told = [("cohort", other, "deaths", one, "non-match"), ("deaths", one, "cohort", one, "match")]
    write_rows(Path("labels.csv"), told, header)
    for words in (["--labels", "labels.csv"], ["visits.csv"]):
        ids = office.resolve(*words)
        assert ids["cohort", other] != ids["deaths", one] == ids["cohort", one]
    write_rows(
        Path("labels.csv"),
        [(*pair[:4], label) for pair, label in zip(told, ["match", "non-match"], strict=True)],
        header,
    )
    ids = office.resolve("--labels", "labels.csv")
    assert ids["cohort", other] == ids["deaths", one] != ids["cohort", one]


def test_the_dubious_file_can_be_labelled_as_it_is(office):
    office.resolve(*ALL)
    waiting = read_rows(Path("index/dubious.csv"))[:20]
    write_rows(Path("labels.csv"), [(*row.values(), "non-match") for row in waiting], [*waiting[0], "label"])
    ids = office.resolve("--labels", "labels.csv")
    assert all(ids[row["source_a"], row["id_a"]] != ids[row["source_b"], row["id_b"]] for row in waiting)


def test_a_record_without_a_given_name_does_not_chain_spouses(office):
    header, home = ["id", "first_name", "last_name", "dob", "address"], "12 QUINTERO LANE"
    others = [
        (r[0], *r[1].partition(" ")[::2], r[3], f"{n} {r[2][-7:]} ROAD") for n, r in enumerate(office.cohort)
    ]
    spouses = [
        ("wife", "ODETTE", "ZARAGOZA", "1950-02-03", home),
        ("husband", "BASIL", "ZARAGOZA", "1948-11-20", home),
    ]
    write_rows(Path("one.csv"), [*spouses, *others], header)
    write_rows(Path("two.csv"), [*spouses, ("either", "", "ZARAGOZA", "", home), *others[:900]], header)
    ids = office.resolve("one.csv", "two.csv")
    assert ids["one", "wife"] == ids["two", "wife"] != ids["one", "husband"] == ids["two", "husband"]


def test_a_source_that_holds_each_person_once_keeps_its_records_apart(office):
    office.write("deaths", [("one", *PERSON), ("two", *PERSON), ("three", *PERSON[:4], ""), *office.deaths])
    for words, people in (([], 1), (["--once", "deaths"], 3)):
        ids = office.resolve("cohort.csv", "deaths.csv", *words)
        assert len({ids["deaths", id_] for id_ in ("one", "two", "three")}) == people


def test_one_person_thousands_of_times_changes_nobody_else(office):
    rng = random.Random(2)
    copies = [
        (
            f"c{n}",
            PERSON[0],
            rng.choice([PERSON[1], ""]),
            *PERSON[2:4],
            f"{2900000 + 10 * rng.randrange(600)}",
        )
        for n in range(3000)
    ]
    office.write("many", copies)
    ids = office.resolve(*ALL, "many.csv")
    assert len({id_ for (source, _), id_ in ids.items() if source == "many"}) == 1
    assert office.errors({record: id_ for record, id_ in ids.items() if record[0] != "many"}) <= FEW


def test_a_source_s_codes_are_aligned_with_the_others(office):
    office.write(
        "recoded", [(*row[:4], {"M": "0", "F": "1"}.get(row[4], ""), row[5]) for row in office.visits]
    )
    office.resolve("cohort.csv")
    office.resolve("recoded.csv")
    assert index.open_index(Path("index")).spec.of_source("recoded").fields[3].codes("a") == {
        "F": "M",
        "M": "F",
    }


@pytest.mark.parametrize(
    "options", [["--method", "full"], ["--method", "rules"], ["--key", "nis"], ["--key", "nis", "--key-only"]]
)
def test_every_kind_of_run_can_be_added_to(office, options):
    number = {person: f"7{n:06}" for n, person in enumerate(sorted(set(office.person.values())))}
    for name, rows in (("one", office.cohort), ("two", office.deaths)):
        keyed = [(*row, number[office.person[row[0]]] * bool(n % 7)) for n, row in enumerate(rows)]
        write_rows(Path(f"{name}.csv"), keyed, [*HEADER, "nis"])
    office.resolve("one.csv", *options)
    ids = office.resolve("two.csv")
    assert groups(ids) == groups(office.resolve("one.csv", "two.csv", *options, out="other"))
    joined = [group for group in groups(ids) if len(group) > 1]
    assert len(joined) > 20
    assert all(len({office.person[id_] for _, id_ in group}) == 1 for group in joined)


@pytest.mark.parametrize("method", ["weighted", "full"])
def test_encoded_files_make_an_index_if_they_share_a_key(office, method):
    office.write("two", office.deaths)
    main(["spec", "cohort.csv", "--method", method, "--out", "spec.toml"])
    for name, key, out in (("cohort", "key", "cohort"), ("two", "key", "two"), ("two", "other", "three")):
        Path(key).write_text(key * 8)
        assert (
            main(
                ["encode", f"{name}.csv", "--spec", "spec.toml", "--key-file", key, "--out", f"{out}.parquet"]
            )
            == 0
        )
    office.resolve("cohort.parquet")
    assert office.errors(office.resolve("two.parquet")) <= (FEW if method == "weighted" else 40)
    assert "different keys" in office.refused("resolve", "three.parquet")
    assert "is encoded and the other is not" in office.refused("resolve", "deaths.csv")


def test_the_stored_spec_describes_all_the_sources(office):
    expected = groups(office.resolve(*ALL, "--without", "sex"))
    shutil.copy("index/spec.toml", "spec.toml")
    assert 'kind = "sex"' not in Path("spec.toml").read_text()
    assert groups(office.resolve(*ALL, "--spec", "spec.toml", out="other")) == expected
    before = office.snapshot()
    office.resolve(*ALL, "--spec", "spec.toml")
    assert office.snapshot() == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["resolve", "broken.csv"], "broken.csv"),
        (["resolve", "empty.csv"], "empty.csv"),
        (["resolve", "absent.csv"], "absent.csv"),
        (["resolve", "deaths.csv", "deaths=visits.csv"], "a name of its own"),
        (["resolve", "--withdraw", "births"], "no source named births"),
        (["resolve", "--withdraw", "cohort"], "at least one source"),
        (["resolve", "deaths.csv", "--key", "cpf"], "column named cpf"),
        (["resolve", "deaths.csv", "--require", "a.x = b.x"], "column named x"),
        (["dedupe", "deaths.csv"], "ids would be lost"),
        (["link", "cohort.csv", "deaths.csv"], "ids would be lost"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_the_index(office, words, message):
    office.resolve("cohort.csv")
    Path("broken.csv").write_text(Path("cohort.csv").read_text() + "1,2\n3,4,5\n")
    write_rows(Path("empty.csv"), [])
    assert message in office.refused(*words)


def test_a_kill_at_any_rename_leaves_the_old_index_or_the_new(office, monkeypatch):
    office.write("cohort", office.cohort[:200])
    old, seen = office.resolve("cohort.csv", out="old"), set()
    for fatal in range(1, 100):
        shutil.rmtree("index", ignore_errors=True)
        shutil.copytree("old", "index")
        steps = []

        def dying(step, steps=steps, fatal=fatal):
            def take(source, target):
                steps.extend([target] * (".next" in f"{source}{target}"))
                if len(steps) == fatal:
                    raise KeyboardInterrupt
                step(source, target)

            return take

        with monkeypatch.context() as patch:
            patch.setattr(os, "rename", dying(os.rename))
            patch.setattr(os, "replace", dying(os.replace))
            if main(["resolve", "deaths.csv", "--out", "index"]) == 0:
                break
        update = index.open_index(Path("index")).summary["index"]["update"]
        seen.add(update)
        assert len(office.ids()) == len(old) + 100 * (update - 1)
        assert office.resolve("deaths.csv").items() >= old.items()
    assert seen == {1, 2}


def test_python_takes_paths_and_data_frames(office):
    frame = pl.read_csv("cohort.csv", infer_schema=False)
    first = pareia.resolve({"cohort": frame, "visits": "visits.csv"}, out="index")
    assert first.equals(pareia.resolve({"cohort": frame}, out="index"))
    found = pareia.resolve(["deaths.csv"], out="index")
    assert found.columns == ["source", "id", "row", "person"]
    assert office.errors({(source, id_): person for source, id_, _, person in found.iter_rows()}) <= FEW


def test_default_rules_follow_the_fields_that_all_sources_have(office):
    office.resolve("visits.csv", "--method", "rules")
    ids = office.resolve("cohort.csv")
    assert (
        sum(any(source == "cohort" for source, _ in group) and len(group) > 1 for group in groups(ids)) > 150
    )


def test_a_key_can_be_named_later_and_a_field_stays_left_out(office):
    write_rows(Path("one.csv"), [(*row, f"7{n:08}") for n, row in enumerate(office.cohort)], [*HEADER, "ssn"])
    write_rows(Path("two.csv"), [("x", office.cohort[3][1], "", "", "", "", "700000003")], [*HEADER, "ssn"])
    office.resolve("one.csv", "two.csv", "--without", "sex")
    office.resolve("--key", "ssn")
    run = index.open_index(Path("index"))
    assert run.candidates.keyed[run.candidates.find(*run.candidates.oriented([3], [1500]))].all()
    office.resolve("deaths.csv")
    office.resolve("--withdraw", "one", "--withdraw", "two")
    assert 'kind = "sex"' not in Path("index/spec.toml").read_text()


def test_visits_that_came_first_count_against_a_death_that_comes_later(office):
    write_rows(
        Path("one.csv"),
        [(*row, "2020-05-01") for row in [("x", *PERSON), *office.cohort]],
        [*HEADER, "admission_date"],
    )
    write_rows(Path("two.csv"), [("x", *PERSON, "2001-01-01")], [*HEADER, "date_of_death"])
    office.resolve("one.csv")
    office.resolve("two.csv")
    assert [row["reason"] for row in read_rows(Path("index/dubious.csv")) if row["id_a"] == "x"] == [
        "impossible"
    ]


def test_a_tiny_source_is_not_drawn_into_a_large_one(office):
    rows = [
        (f"t{n}", f"ZEFERINO {row[1].split()[-1]}", "", "1901-02-03", "", "")
        for n, row in enumerate(office.cohort[:2])
    ]
    for row in rows:
        office.write(row[0], [row])
    ids = office.resolve("cohort.csv", "t0.csv", "t1.csv")
    assert not {ids["t0", "t0"], ids["t1", "t1"]} & {
        id_ for (source, _), id_ in ids.items() if source == "cohort"
    }


def test_what_will_spoil_an_index_is_said(office):
    write_rows(Path("other.csv"), [(n, f"{n} ELM ROAD") for n in range(30)], ["id", "address"])
    told = [
        (*pair, label)
        for pair, label in zip(
            [("1", "2"), ("2", "3"), ("1", "3")], ["match", "match", "non-match"], strict=True
        )
    ]
    write_rows(Path("labels.csv"), told, ["id_a", "id_b", "label"])
    office.resolve("cohort.csv", "other.csv", "--method", "full", "--labels", "labels.csv")
    said = office.capsys.readouterr().err
    assert all(
        words in said for words in ("other shares no field", "will miss many joins", "were not applied: 1")
    )


def test_a_sample_s_labels_find_their_records_after_the_sources_have_moved(office):
    for name, rows in (("one", office.cohort[:800]), ("two", office.visits)):
        office.write(name, [(n, *row[1:]) for n, row in enumerate(rows)])
    expected = groups(ids := office.resolve("one.csv", "two.csv"))
    assert main(["sample", "index", "--size", "100", "--out", "sample.csv"]) == 0
    sheet = read_rows(Path("sample.csv"))
    for row in sheet:
        row["label"] = (
            "match" if ids[row["source_a"], row["id_a"]] == ids[row["source_b"], row["id_b"]] else "non-match"
        )
    write_rows(Path("sample.csv"), [row.values() for row in sheet], list(sheet[0]))
    office.resolve("--withdraw", "one")
    office.resolve("one.csv")
    assert len(groups(office.resolve("--labels", "sample.csv")) ^ expected) <= 6
    write_rows(Path("bare.csv"), [("1", "2", 1, 2, "match")], ["id_a", "id_b", "row_a", "row_b", "label"])
    assert "Add a source_a column" in office.refused("resolve", "--labels", "bare.csv")


def test_bias_reads_each_source_s_dates_in_its_own_layout(office):
    for name, layout in (("one", "{2}/{1}/{0}"), ("two", "{1}/{2}/{0}")):
        office.write(
            name, [(*row[:3], layout.format(*row[3].split("-")), *row[4:]) for row in office.cohort if row[3]]
        )
    office.resolve("one.csv", "two.csv")
    dates = next(
        v for f, v in cleaned_fields(index.open_index(Path("index"))).items() if f.kind == "date"
    ).to_pylist()
    assert dates[: len(dates) // 2] == dates[len(dates) // 2 :]
