import csv
import io

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from linkage.models import AuditEntry, Project
from review import transfer
from review.models import Vote
from tests.review.people import HER_AGAIN, SCRIPT, TWIN, draw, links, outcomes


def download(manager, which):
    return b"".join(manager.post("export", which=which).streaming_content).decode()


def upload(manager, content):
    content = content.encode() if isinstance(content, str) else content
    return manager.post("labels", file=SimpleUploadedFile("labels.csv", content)).text


def test_exported_labels_import_into_another_project_and_again_without_effect(
    run, finish_run, person, ana, boss
):
    for pair, label in zip(draw(run, TWIN, HER_AGAIN, SCRIPT), ("unsure", "non-match", "match"), strict=True):
        ana.review(pair, label)
    exported = download(boss, "labels")
    assert "'=cmd()" in exported
    assert "ZANZIBAR" not in exported
    assert "with the ids of 3 pairs" in str(AuditEntry.objects.first())
    other = person("boss", finish_run(project=Project.objects.create(name="Other")), "manager")
    assert "Labels imported: 3." in upload(other, exported)
    assert outcomes(other.run) == outcomes(run)
    assert "Labels imported: 0. Already so: 3." in upload(other, exported)


def test_a_data_holder_labels_the_sample_of_an_encoded_run(finish_run, person):
    run = finish_run(encoded=True)
    boss, sample = person("boss", run, "manager"), draw(run, TWIN, HER_AGAIN)
    rows = list(csv.DictReader(io.StringIO(download(boss, "sample"))))
    assert {(row["id_b"], row["label"]) for row in rows} == {("event-0", ""), ("event-1", "")}
    as_excel_saves_it = "id_a;id_b;label\r\n" + "".join(
        f"{r['id_a']};{r['id_b']};Non-match\r\n" for r in rows
    )
    upload(boss, as_excel_saves_it.encode("utf-16"))
    assert outcomes(run) == {TWIN: "non-match", HER_AGAIN: "non-match"}
    assert HER_AGAIN not in links(run)
    assert not set(sample) & set(boss.hand())


def test_unknown_and_blank_rows_are_counted(run, boss):
    page = upload(boss, "id_a,id_b,label\ntwin-b,event-0,match\nnobody,event-1,match\ntwin-b,event-1,\n")
    assert "Labels imported: 1. Already so: 0. Blank: 1." in page
    assert "does not hold their records: 1." in page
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
    assert cause in upload(boss, content)
    assert not Vote.objects.exists()


@pytest.mark.parametrize("view", ["export", "labels", "pairs", "settings"])
def test_a_reviewer_can_export_and_search_nothing(ana, view):
    assert ana.post(view, which="labels").status_code == 403
