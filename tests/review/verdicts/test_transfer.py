import csv
import io

import pytest

from linkage.models import AuditEntry, Project
from review.models import Vote
from review.verdicts import transfer
from tests.review.people import HER_AGAIN, HER_SISTER, SCRIPT, TWIN, conflicts, draw, links, outcomes


def test_exported_labels_import_into_another_project_and_again_without_effect(
    run, finish_run, person, ana, boss
):
    for pair, label in zip(draw(run, TWIN, HER_AGAIN, SCRIPT), ("unsure", "non-match", "match"), strict=True):
        ana.review(pair, label)
    exported = boss.download("labels")
    assert "'=cmd()" in exported
    assert "ZANZIBAR" not in exported
    assert "with the ids of 3 pairs" in str(AuditEntry.objects.first())
    other = person("boss", finish_run(project=Project.objects.create(name="Other")), "manager")
    assert "Labels imported: 3." in other.upload(exported)
    assert outcomes(other.run) == outcomes(run)
    assert "Labels imported: 0. Already so: 3." in other.upload(exported)


def test_a_data_holder_labels_the_sample_of_an_encoded_run(finish_run, person):
    run = finish_run(encoded=True)
    boss, sample = person("boss", run, "manager"), draw(run, TWIN, HER_AGAIN)
    rows = list(csv.DictReader(io.StringIO(boss.download("sample"))))
    assert {(row["id_b"], row["label"]) for row in rows} == {("event-0", ""), ("event-1", "")}
    as_excel_saves_it = "id_a;id_b;label\r\n" + "".join(
        f"{r['id_a']};{r['id_b']};Non-match\r\n" for r in rows
    )
    boss.upload(as_excel_saves_it.encode("utf-16"))
    # The key is random, and under some a record is dubious too, which adds its rival to the sheet.
    asked = {(int(row["row_a"]), int(row["row_b"])) for row in rows}
    assert asked >= {TWIN, HER_AGAIN} and outcomes(run) == dict.fromkeys(asked, "non-match")
    assert HER_AGAIN not in links(run)
    assert not set(sample) & set(boss.hand())


def test_unknown_and_blank_rows_are_counted(run, boss):
    page = boss.upload("id_a,id_b,label\ntwin-b,event-0,match\nnobody,event-1,match\ntwin-b,event-1,\n")
    assert "Labels imported: 1. Already so: 0. Blank: 1." in page
    assert "do not hold their records: 1." in page
    assert outcomes(run) == {TWIN: "match"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id_a,label\ntwin-b,match", "needs a column named id_b"),
        ("id_a,id_b,label\ntwin-b,event-0,match\ntwin-b,event-1,yes", "the label of pair 2"),
        ("id_a,id_b,label\ntwin-b,event-0,match\ntwin-b,event-0,non-match", "both match and non-match"),
        ("id_a,id_b,label\nevent-0,twin-b,match", "not swapped"),
        ("id_a,id_b,label\ntwin-b,event-0,", "has no labels"),
        ("id_a,id_b,label\n" + "twin-b,event-0,match\n" * 4, "may hold 3 labels"),
    ],
)
def test_a_bad_file_names_the_cause_and_saves_nothing(boss, monkeypatch, content, cause):
    monkeypatch.setattr(transfer, "MOST_LABELS", 3)
    assert cause in boss.upload(content)
    assert not Vote.objects.exists()


@pytest.mark.parametrize("view", ["export", "labels", "pairs", "settings"])
def test_a_reviewer_can_export_and_search_nothing(ana, view):
    assert ana.post(view, which="labels").status_code == 403


def test_an_old_export_does_not_undo_adjudications(run, ana, boss):
    cases = draw(run, TWIN, HER_AGAIN, SCRIPT)
    for case in cases:
        ana.review(case, "unsure")
    exported = boss.download("labels")
    assert exported.count("unsure") >= 3
    for case in cases:
        boss.at_adjudication().review(case, "match")
    before = outcomes(run)
    assert "Labels imported: 0." in boss.upload(exported)
    assert {pair: outcomes(run)[pair] for pair in before} == before
    assert {TWIN, HER_AGAIN, SCRIPT} <= links(run) and not conflicts(run)


@pytest.mark.parametrize(("choice", "label"), [("accept", "non-match"), ("refuse", "match")])
def test_an_import_against_a_verdict_is_listed_and_changes_nothing_until_it_is_settled(
    run, boss, choice, label
):
    boss.overrule(TWIN, "match")
    for _ in range(2):
        page = boss.upload("id_a,id_b,label\ntwin-b,event-0,non-match\n")
        assert "wait here for you: 1." in page and "<h1>Conflicts</h1>" in page and "twin-b" in page
    assert (outcomes(run), conflicts(run), Vote.objects.count()) == ({TWIN: "match"}, {TWIN}, 2)
    boss.post("conflicts", imported=choice, knew=boss.get("conflicts").context["knew"])
    assert (outcomes(run), conflicts(run)) == ({TWIN: label}, set())


@pytest.mark.parametrize(("choice", "partner"), [("accept", HER_SISTER), ("refuse", TWIN)])
def test_importing_a_second_match_for_a_record_is_a_conflict(run, ana, boss, choice, partner):
    ana.review(*draw(run, TWIN), "match")
    assert "wait here for you: 1." in boss.upload("id_a,id_b,label\ntwin-a,event-0,match\n")
    assert (outcomes(run), conflicts(run)) == ({TWIN: "match"}, {HER_SISTER})
    assert "Decisions in conflict: 1." in boss.client.get(run.get_absolute_url()).text
    boss.post("conflicts", imported=choice, knew=boss.get("conflicts").context["knew"])
    assert links(run) & {TWIN, HER_SISTER} == {partner} and not conflicts(run)


def test_settling_all_leaves_what_arrived_after_the_page_was_opened(run, boss):
    boss.overrule(TWIN, "match")
    knew = boss.get("conflicts").context["knew"]
    boss.upload("id_a,id_b,label\ntwin-b,event-0,non-match\n")
    assert "Conflicts settled: 0." in boss.post("conflicts", imported="accept", knew=knew).text
    assert conflicts(run) == {TWIN}
