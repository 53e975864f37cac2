import csv
import io

import pytest
from django.core.exceptions import PermissionDenied
from django.urls import reverse

from linkage import exports, outcome
from linkage.models import Export
from linkage.pipeline.read import open_table
from linkage.pipeline.spec import Cutoffs


def order(client, run, **choices):
    return client.post(
        reverse("linkage:exports", args=[run.pk]), {"contents": "linked", "format": "csv", **choices}
    )


def downloaded(client, view, pk):
    return list(csv.DictReader(io.StringIO(client.get(reverse(view, args=[pk])).getvalue().decode())))


def actions(run):
    return [str(entry) for entry in run.project.audit_entries.all()]


def test_the_links_follow_the_current_cutoffs_and_are_audited(manager, run):
    before = downloaded(manager, "linkage:links", run.pk)
    assert [row["id_b"] for row in before] == open_table(run.folder / "links.csv").head(9999)[
        "id_b"
    ].to_pylist()
    outcome.set_cutoffs(run, Cutoffs(10_000, 10_000))
    after = downloaded(manager, "linkage:links", run.pk)
    assert 0 < len(after) < len(before)
    assert actions(run)[0] == f"Downloaded the links of run {run.pk} · rows: {len(after)}"


def test_the_form_starts_with_no_identifying_column_ticked(manager, run):
    form = manager.get(reverse("linkage:exports", args=[run.pk])).context["form"]
    assert (form["columns_a"].initial, form["identifying_a"].initial) == (["sex"], None)


@pytest.mark.parametrize("format", ["csv", "xlsx", "parquet"])
def test_an_analyst_makes_and_downloads_a_mart(analyst, run, run_jobs, tmp_path, format):
    order(analyst, run, contents="all-b", format=format, columns_a="sex", columns_b="sex")
    address = reverse("linkage:download_export", args=[Export.objects.get().pk])
    assert analyst.get(address).status_code == 404
    run_jobs()
    (tmp_path / "mart").write_bytes(analyst.get(address).getvalue())
    mart = open_table(tmp_path / "mart").head(9999)
    assert (len(mart), mart.column_names[-2:]) == (800, ["a_sex", "b_sex"])
    assert mart["linked"].to_pylist().count("1") == outcome.current(run).linked.sum()
    assert [action.split(" the export")[0] for action in actions(run)[:2]] == ["Downloaded", "Made"]


def test_identifying_columns_are_for_managers_only(manager, analyst, run, run_jobs):
    order(analyst, run, identifying_a="name")
    order(analyst, run, columns_a="name")
    with pytest.raises(PermissionDenied):
        exports.order(analyst.user, run, "linked", "csv", {"a": ["name"]})
    assert not Export.objects.exists()

    order(manager, run, identifying_a="name")
    run_jobs()
    export = Export.objects.get()
    assert "with identifying columns" in actions(run)[0]
    assert all(row["a_name"] for row in downloaded(manager, "linkage:download_export", export.pk))
    assert analyst.get(reverse("linkage:download_export", args=[export.pk])).status_code == 403
    assert analyst.post(reverse("linkage:delete_export", args=[export.pk])).status_code == 403
    assert not analyst.get(reverse("linkage:exports", args=[run.pk])).context["exports"]


def test_deleting_an_export_deletes_its_file(analyst, run, run_jobs):
    order(analyst, run)
    run_jobs()
    export = Export.objects.get()
    assert export.file.exists()
    analyst.post(reverse("linkage:delete_export", args=[export.pk]))
    assert not export.folder.exists()
    assert not Export.objects.exists()
