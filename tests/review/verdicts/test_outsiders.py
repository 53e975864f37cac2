"""A verdict makes its link although the pair was no candidate."""

import csv
import io

import numpy as np
import pytest
from django.urls import reverse

from accuracy.tasks import session_of
from linkage.models import Job
from linkage.pipeline.examine import afterwards
from linkage.pipeline.examine.afterwards import read_file
from linkage.pipeline.shared import outsiders
from linkage.pipeline.spec import Cutoffs, Method
from linkage.services import exports, outcome
from tests.review.people import HER_AGAIN, TWIN, links, outcomes
from tests.review.study import linked_ids

KINDS = {
    "weighted": {},
    "full": {"method": Method.FULL},
    "rules": {"method": Method.RULES},
    "one-to-one": {"one_to_one": True},
    "encoded": {"encoded": True},
    "key": {"key_a": "birth_date", "key_b": "birth_date"},
    "key only": {"fields": (), "key_a": "birth_date", "key_b": "birth_date"},
    "dedupe": {"dedupe": True},
}


def file_ids(run):
    batches = read_file(outcome.stored(run), "a", outcome.open_file(run, "a"))
    return [id_ for batch in batches for id_ in batch["id"].to_pylist()]


@pytest.mark.parametrize("kind", KINDS)
def test_a_manager_searches_a_and_matches_what_they_find(finish_run, person, run_jobs, kind):
    run = finish_run(**KINDS[kind])
    boss, stored = person("boss", run, "manager"), outcome.stored(run)
    row_a = int(
        np.setdiff1d(
            np.arange(1000, 1500),
            [stored.candidates.row_a, stored.candidates.row_b][: 1 + (kind == "dedupe")],
        )[0]
    )
    id_a, id_b = file_ids(run)[row_a], stored.records("b", [1])["id"][0].as_py()
    assert boss.get("pair", row_a, 1).status_code == 404
    boss.post("record", 1, text=id_a.lower())
    run_jobs()
    assert Job.objects.latest("pk").details == {}
    (found,) = [
        row["card"]
        for row in boss.get("record", 1).context["rows"]
        if id_a in (row["card"].id_b, row["card"].candidates[0].id)
    ]
    pair = found.candidates[0].row, found.row_b
    page = boss.overrule(pair, "match")
    assert page.context["figures"]["linked"] and "by a person" in page.text

    link = linked_ids(boss.client, run)[tuple(sorted([id_a, id_b]) if kind == "dedupe" else [id_a, id_b])]
    assert link["decided_by"] == "reviewer" and 0 <= int(link["score"]) <= 10_000
    assert id_a in boss.download("labels")
    assert boss.post("pairs", status="labelled").context["page"].paginator.count == 1
    assert session_of(run).figures()["links"].value == outcome.current(run).linked.sum()
    export = exports.order(boss.user, run, "linked", "csv", [])
    run_jobs()
    mart = csv.DictReader(io.StringIO(export.file.read_text("utf-8-sig")))
    (row,) = [row for row in mart if row["decided_by"] == "reviewer"]
    agreements = [int(value or -1) for name, value in row.items() if name.startswith("agreement_")]
    assert [agreements] == outsiders.outsiders(stored).take(np.array([0])).similarity.tolist()
    boss.withdraw()
    assert not outcomes(run) and pair not in links(run)


@pytest.mark.parametrize("kind", ["weighted", "full", "encoded"])
def test_an_outsider_is_scored_as_a_candidate_would_be(finish_run, kind):
    run = finish_run(**KINDS[kind])
    stored = outcome.stored(run)
    pairs = stored.candidates.take(np.arange(0, len(stored.candidates), 7))
    again = afterwards._compare(stored, pairs.row_a, pairs.row_b, lambda side: outcome.open_file(run, side))
    assert again["score"].to_pylist() == pairs.score.tolist()
    assert again["similarity"].to_pylist() == pairs.similarity.tolist()


@pytest.mark.parametrize("imported", [False, True])
def test_every_match_is_linked_under_every_method(run, finish_run, person, boss, run_jobs, imported):
    outcome.set_cutoffs(run, Cutoffs(0, 9500))
    run_jobs()
    for _ in range(41):
        boss.vote(boss.hand()[0], "match")
    matches, exported = set(outcomes(run)), boss.download("labels")
    for kind in ("full", "rules", "key only"):
        other = finish_run(**KINDS[kind], lower=9000, upper=9500)
        if imported:
            assert "Already so: 41." in person("boss", other, "manager").upload(exported)
        assert (outcome.stored(other).candidates.find(*np.array(list(matches)).T) < 0).any()
        assert len(matches) == 41 and matches <= links(other)


def test_an_imported_match_that_is_no_candidate_is_linked(run, boss):
    row_a = int(np.setdiff1d(np.arange(1500), outcome.stored(run).all_records("a")["row"])[0])
    assert "Labels imported: 1." in boss.upload(f"id_a,id_b,label\n{file_ids(run)[row_a]},event-1,match\n")
    assert {pair for pair in links(run) if pair[1] == 1} == {(row_a, 1)}


def test_under_one_to_one_an_outsider_takes_its_a_record_from_a_candidate(finish_run, person):
    run = finish_run(one_to_one=True)
    assert HER_AGAIN in links(run)
    person("boss", run, "manager").upload("id_a,id_b,label\ntwin-b,event-2,match\n")
    assert {pair for pair in links(run) if pair[0] == TWIN[0]} == {(TWIN[0], 2)}


def test_a_record_with_no_candidate_can_be_found(run, boss):
    stored = outcome.stored(run)
    alone = int(np.setdiff1d(np.arange(stored.count_b), stored.candidates.row_b)[0])
    page = boss.post("pairs", text=stored.records("b", [alone])["id"][0].as_py())
    assert reverse("review:record", args=[run.pk, alone]) in page.text
