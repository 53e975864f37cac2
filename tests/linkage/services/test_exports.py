import pytest
from django.core.exceptions import PermissionDenied
from django.urls import reverse

from linkage.models import Export, Project, Role
from linkage.pipeline.export.columns import Column
from linkage.pipeline.read import open_table
from linkage.pipeline.spec import Cutoffs
from linkage.services import exports, members, outcome
from tests.linkage.marts import actions, downloaded, linked, mart, order, release, status_of_download, upload


def test_the_links_follow_the_current_cutoffs_and_are_audited(manager, run):
    before = downloaded(manager, "linkage:links", run.pk)
    assert [row["id_b"] for row in before] == open_table(run.folder / "links.csv").head(9999)[
        "id_b"
    ].to_pylist()
    outcome.set_cutoffs(run, Cutoffs(10_000, 10_000))
    after = downloaded(manager, "linkage:links", run.pk)
    assert 0 < len(after) < len(before)
    assert actions(run)[0] == f"Downloaded the links of run {run.pk} · rows: {len(after)}"


def test_an_analysts_default_mart_has_no_column_and_no_row_number(analyst, run, run_jobs):
    page = analyst.get(reverse("linkage:exports", args=[run.pk]))
    assert "mother_name" not in page.text and "Ask a manager" in page.text
    assert list(mart(analyst, run, run_jobs)[0]) == [
        "pseudonym_a", "pseudonym_b", "linked", "score", "probability", "decided_by",
        *(f"agreement_{name}" for name in ("name", "mother_name", "birth_date", "sex", "municipality")),
    ]  # fmt: skip


@pytest.mark.parametrize("format", ["csv", "xlsx", "parquet"])
def test_an_analyst_makes_and_downloads_a_mart(manager, analyst, run, run_jobs, tmp_path, format):
    release(manager, run, "a_sex", "b_sex", "year_b_birth_date")
    order(
        analyst,
        run,
        contents="all-b",
        format=format,
        columns_a="sex",
        columns_b="sex",
        coarse="year_b_birth_date",
    )
    address = reverse("linkage:download_export", args=[Export.objects.get().pk])
    assert analyst.get(address).status_code == 404
    run_jobs()
    (tmp_path / "mart").write_bytes(analyst.get(address).getvalue())
    mart = open_table(tmp_path / "mart").head(9999)
    assert (len(mart), mart.column_names[-3:]) == (800, ["a_sex", "b_sex", "year_b_birth_date"])
    assert mart["linked"].to_pylist().count("1") == outcome.current(run).linked.sum()
    assert [action.split(" the export")[0] for action in actions(run)[:2]] == ["Downloaded", "Made"]


def test_unreleased_columns_are_for_managers_only(manager, analyst, run, run_jobs):
    order(analyst, run, identifying_a="name")
    order(analyst, run, columns_a="name")
    order(analyst, run, coarse="year_a_birth_date")
    with pytest.raises(PermissionDenied):
        exports.order(analyst.user, run, "linked", "csv", [Column.typed("a", "name")])
    assert not Export.objects.exists()

    order(manager, run, identifying_a="name")
    run_jobs()
    export = Export.objects.get()
    assert "with identifying columns" in actions(run)[0]
    assert all(row["a_name"] for row in downloaded(manager, "linkage:download_export", export.pk))
    assert analyst.get(reverse("linkage:download_export", args=[export.pk])).status_code == 403
    assert analyst.post(reverse("linkage:delete_export", args=[export.pk])).status_code == 403
    assert not analyst.get(reverse("linkage:exports", args=[run.pk])).context["exports"]


def test_row_numbers_are_for_managers_only(manager, analyst, run, run_jobs):
    assert order(analyst, run, row_numbers="on").status_code == 403
    links = downloaded(manager, "linkage:links", run.pk)
    rows = mart(manager, run, run_jobs, row_numbers="on")
    assert [(row["row_a"], row["row_b"]) for row in rows] == [(row["row_a"], row["row_b"]) for row in links]
    assert status_of_download(analyst, Export.objects.get()) == 403


def test_pseudonyms_last_within_a_project_and_tell_nothing_outside_it(manager, run, run_jobs, sample_files):
    def pseudonyms(run, side="a"):
        """Of the cohort, by id, in the mart's order."""
        rows = mart(manager, run, run_jobs, contents=f"all-{side}", **{f"identifying_{side}": "id"})
        return {row[f"{side}_id"]: row[f"pseudonym_{side}"] for row in rows}

    ours, cohort = pseudonyms(run), (sample_files / "a.csv").read_bytes()
    assert len(set(ours.values())) == 2000 and list(ours.values()) == sorted(ours.values())
    links = mart(manager, run, run_jobs, identifying_a="id")
    assert all(ours[row["a_id"]] == row["pseudonym_a"] != row["pseudonym_b"] for row in links)

    header, *records = cohort.splitlines()
    content = b"\n".join([header, b"new,Ana Lima,Eva Lima,1990-01-02,F,292740", *records[:0:-1]])
    newer = upload(manager.user, run.project, run_jobs, "a.csv", content, replaces=run.dataset_a)
    later = pseudonyms(linked(manager.user, run_jobs, run.dataset_b, newer), "b")
    assert later.pop("new") not in ours.values()
    assert len(later) == 1999 and later.items() < ours.items()

    members.enrol(elsewhere := Project.objects.create(name="Elsewhere"), manager.user, Role.MANAGER)
    copy = upload(manager.user, elsewhere, run_jobs, "a.csv", cohort)
    events = upload(manager.user, elsewhere, run_jobs, "b.csv", (sample_files / "b.csv").read_bytes())
    theirs = pseudonyms(linked(manager.user, run_jobs, copy, events))
    assert theirs.keys() == ours.keys() and not set(theirs.values()) & set(ours.values())
    assert sum(one == other for one, other in zip(ours, theirs, strict=True)) < 12


def test_a_cluster_is_named_by_a_pseudonym_and_not_by_its_place(manager, project, run_jobs, sample_files):
    header, *records = (sample_files / "a.csv").read_bytes().splitlines()
    content = b"\n".join([header, *records[:300], *(b"again" + record for record in records[:40])])
    run = linked(manager.user, run_jobs, upload(manager.user, project, run_jobs, "a.csv", content), None)
    rows = mart(manager, run, run_jobs, contents="all-a", identifying_a="id")
    clusters = {row["id"]: row["cluster"] for row in downloaded(manager, "linkage:clusters", run.pk)}
    assert list(rows[0])[:3] == ["pseudonym", "cluster", "linked_pseudonym"]
    assert sum(bool(row["linked_pseudonym"]) for row in rows) >= 40
    for row in rows:
        members = [other["pseudonym"] for other in rows if clusters[other["a_id"]] == clusters[row["a_id"]]]
        assert row["cluster"] == min(members) and row["linked_pseudonym"] in ["", *members]


def test_a_mart_of_no_links_is_a_header(manager, analyst, project, run_jobs):
    texts = ("Ana Lima,1950-01-22", "Hugo Brito,1988-11-27")
    files = [
        upload(manager.user, project, run_jobs, text[:3], f"name,dob\n{text}".encode()) for text in texts
    ]
    run = linked(manager.user, run_jobs, *files)
    release(manager, run, "month_a_dob", "b_name")
    assert mart(analyst, run, run_jobs, coarse="month_a_dob", columns_b="name") == []
    assert Export.objects.get().file.read_text().endswith('"b_name","month_a_dob"\n')
    for _ in range(2):
        page = analyst.get(reverse("accuracy:bias", args=[run.pk]))
        run_jobs()
    assert "B holds fewer than 10 people" in page.text and not page.context["breakdowns"]


def test_deleting_an_export_deletes_its_file(analyst, run, run_jobs):
    order(analyst, run)
    run_jobs()
    export = Export.objects.get()
    assert export.file.exists()
    analyst.post(reverse("linkage:delete_export", args=[export.pk]))
    assert not export.folder.exists()
    assert not Export.objects.exists()
