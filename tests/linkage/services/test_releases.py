"""Releasing columns, and the other ways in which a file's values could reach an analyst."""

import re
from dataclasses import replace

import pytest
from django.core.exceptions import PermissionDenied
from django.urls import reverse
from playwright.sync_api import expect

from linkage.models import Export
from linkage.pipeline.export.columns import Column
from linkage.services import releases
from tests.linkage.marts import actions, as_csv, linked, mart, order, release, status_of_download, upload


def released(run):
    return [column.name for column in releases.of(run)]


def ticked(page):
    return re.findall(r'name="release" value="([^"]+)"[^>]* checked', page.text)


def test_only_a_manager_releases_and_nothing_is_ticked_for_them(manager, analyst, run):
    assert ticked(manager.get(reverse("linkage:release", args=[run.pk]))) == []
    with pytest.raises(PermissionDenied):
        releases.change(analyst.user, run, [Column.typed("a", "sex")], seen=[])
    release(manager, run, "a_sex", "a_nothing", "state_a_municipality")
    assert released(run) == ["a_sex", "state_a_municipality"]
    assert actions(run)[0] == "Released columns of a.csv × b.csv: a_sex, state_a_municipality"


def test_a_coarse_form_does_not_release_its_column(manager, analyst, run, run_jobs):
    release(manager, run, "year_a_birth_date", span="age", start="a_birth_date", end="b_birth_date")
    assert order(analyst, run, columns_a="birth_date").status_code == 200
    assert order(analyst, run, coarse="month_a_birth_date").status_code == 200
    rows = mart(analyst, run, run_jobs, coarse=released(run))
    assert list(rows[0])[-2:] == ["year_a_birth_date", "age_a_birth_date_to_b_birth_date"]
    assert all(re.fullmatch(r"(\d{4})?", row["year_a_birth_date"]) for row in rows)


def test_withdrawing_a_column_closes_the_marts_that_hold_it(manager, analyst, run, run_jobs):
    release(manager, run, "a_sex", "b_sex")
    for side in "ab":
        mart(analyst, run, run_jobs, **{f"columns_{side}": "sex"})
    with_b, with_a = Export.objects.all()
    release(manager, run, "b_sex")
    assert actions(run)[0] == "Withdrew columns of a.csv × b.csv: a_sex"
    assert [status_of_download(analyst, export) for export in (with_a, with_b)] == [403, 200]
    assert status_of_download(manager, with_a) == 200
    assert analyst.get(reverse("linkage:exports", args=[run.pk])).context["exports"] == [(with_b, True)]
    assert "have changed since" in order(analyst, run, columns_a="sex").text


def test_an_old_tab_cannot_release_again_what_was_withdrawn(manager, run):
    for _ in ("click", "click again"):
        assert release(manager, run, "a_name", seen=[]).status_code == 302
    assert sum("Released" in action for action in actions(run)) == 1
    release(manager, run)
    page = release(manager, run, "a_name", "a_sex", seen=["a_name"])
    assert "changed meanwhile" in page.text and ticked(page) == released(run) == []


def test_days_that_would_give_a_date_away_are_refused(manager, run):
    span = {"span": "days", "start": "a_birth_date", "end": "b_birth_date"}
    page = release(manager, run, "b_birth_date", **span)
    assert "can work out" in page.text and ticked(page) == ["b_birth_date"] and released(run) == []
    assert "two different dates" in release(manager, run, **span | {"end": ""}).text
    release(manager, run, **span)
    [days] = released(run)
    assert "can work out" in release(manager, run, days, "a_birth_date").text
    assert release(manager, run, days, "a_birth_date", "b_birth_date").status_code == 302


def test_a_release_serves_every_run_of_its_file_but_no_newer_version(manager, run, run_jobs, sample_files):
    release(manager, run, "a_sex", "year_b_birth_date", span="age", start="a_birth_date", end="b_birth_date")
    turned = linked(manager.user, run_jobs, run.dataset_b, run.dataset_a)
    assert released(turned) == ["b_sex", "year_a_birth_date", "age_b_birth_date_to_a_birth_date"]

    content = b"\n".join((sample_files / "b.csv").read_bytes().splitlines()[:-1])
    newer = upload(manager.user, run.project, run_jobs, "b.csv", content, replaces=run.dataset_b)
    later = linked(manager.user, run_jobs, run.dataset_a, newer)
    address = reverse("linkage:release", args=[later.pk])
    assert ticked(manager.get(address)) == ["a_sex"] and "?earlier" in manager.get(address).text
    again = ticked(manager.get(address, {"earlier": ""}))
    assert released(later) == ["a_sex"]
    release(manager, later, *again)
    assert released(later) == released(run)


def test_a_mart_from_before_releases_waits_for_a_manager(manager, analyst, run, run_jobs):
    release(manager, run, "a_sex")
    mart(manager, run, run_jobs, columns_a="sex", row_numbers="on")
    export = Export.objects.get()
    address = reverse("linkage:open_export", args=[export.pk])
    manager.post(address)
    assert status_of_download(analyst, export) == 403

    Export.objects.update(audience=Export.Audience.UNCHECKED)
    assert "until a manager has looked" in analyst.get(reverse("linkage:exports", args=[run.pk])).text
    assert (status_of_download(analyst, export), status_of_download(manager, export)) == (403, 200)
    for close in (lambda: manager.post(address, {"close": ""}), lambda: release(manager, run)):
        manager.post(address)
        assert status_of_download(analyst, export) == 200
        close()
        assert status_of_download(analyst, export) == 403


@pytest.mark.parametrize("keyed", [False, True])
def test_a_record_that_was_taken_for_the_header_reaches_no_analyst(keyed, manager, analyst, run, run_jobs):
    first = ["Quitéria Zanzibar", "Xênia Zanzibar", "Quixeramobim", "Zabelê"]
    people = run.dataset_a.open().head(300).to_pylist()
    rows = [[p["name"], p["mother_name"], p["name"].split()[-1], p["sex"] * 2] for p in people]
    a, b = (
        upload(manager.user, run.project, run_jobs, name, as_csv([first, *part]))
        for name, part in (("x.csv", rows), ("y.csv", rows[:200]))
    )
    assert a.columns == first
    key = {"key_a": first[1], "key_b": first[1]} if keyed else {}
    run = linked(manager.user, run_jobs, a, b, lambda spec: replace(spec, **key))
    assert "zabele" in [field.name for field in run.asked.fields]
    manager.post(reverse("accuracy:bias", args=[run.pk]), {"column": first[2]})

    seen = str(mart(analyst, run, run_jobs)[0])
    views = (
        "linkage:run linkage:exports accuracy:calibration accuracy:bias accuracy:report accuracy:report_file"
    )
    for view in 2 * views.split():
        seen += analyst.get(reverse(view, args=[run.pk])).text
        run_jobs()
    assert "Counts at each step" in seen and "agreement_category_" in seen
    assert not re.findall("zanzibar|quixeramobim|zabel", seen, re.IGNORECASE)
    assert "zabele" in manager.get(run.get_absolute_url()).text
    release(manager, run, f"b_{first[3]}")
    assert "agreement_zabele" in mart(analyst, run, run_jobs)[0]


def test_in_the_browser_a_manager_releases_and_an_analyst_gets_just_that(
    manager, analyst, run, run_jobs, page_of, axe
):
    address, page = reverse("linkage:exports", args=[run.pk]), page_of(manager)
    page.goto(address)
    assert not axe(page)
    page.get_by_role("link", name="Release columns").first.click()
    page.get_by_label("sex (A)", exact=True).check()
    page.get_by_label("State of municipality (B)").check()
    page.get_by_label("From the date").select_option(label="birth_date (A)")
    page.get_by_label("To the date").select_option(label="birth_date (B)")
    page.get_by_role("button", name="Save and add another").click()
    expect(page.get_by_label("Age, from birth_date (A) to birth_date (B)")).to_be_checked()
    assert not axe(page)

    page = page_of(analyst)
    page.goto(address)
    expect(page.get_by_role("checkbox")).to_have_count(3)
    page.get_by_role("button", name="Make the data mart").click()
    expect(page.get_by_text("Waiting for a worker")).to_be_visible()
    run_jobs()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    header = download.value.path().read_text().splitlines()[0]
    assert header.endswith('"a_sex","state_b_municipality","age_a_birth_date_to_b_birth_date"')
