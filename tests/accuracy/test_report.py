"""The bias page, and the report that includes it."""

import re

from linkage import outcome
from linkage.models import AuditEntry
from tests.review.people import links


def test_bias_is_shown_by_sex_age_region_and_gaps(manager, run):
    breakdowns = manager.page("bias").context["breakdowns"]
    assert [(one["by"], one["name"]) for one in breakdowns][:2] == [
        ("decade", "birth_date"),
        ("value", "sex"),
    ]
    assert [one["name"] for one in breakdowns][2:] == ["municipality", ""]
    assert [group["name"] for group in breakdowns[1]["groups"]][:2] == ["F", "M"]
    for one in breakdowns:
        assert sum(group["records"] for group in one["groups"]) == outcome.stored(run).count_b
        assert sum(group["linked"] for group in one["groups"]) == len(links(run))


def test_a_column_can_be_added_unless_it_identifies_people(manager):
    assert manager.post("bias", column="name").status_code == 404
    manager.post("bias", column="sex")
    assert manager.page("bias").context["breakdowns"][-1]["by"] == "column"
    manager.post("bias", column="sex", remove="")
    assert manager.page("bias").context["breakdowns"][-1]["by"] == "gaps"


def test_the_report_stands_alone_and_holds_no_personal_data(manager, run, truth):
    manager.draw(200)
    manager.simulate_labels(truth)
    manager.apply(7000, 9000, reason="Because of QUITÉRIA")
    found = manager.page("report").context["found"]
    response = manager.get("report_file", download="")
    text = response.text
    assert response["Content-Disposition"].startswith("attachment")
    for part in ("Sources", "Data quality", "Method", "Counts at each step", "Cutoffs", "Accuracy", "Bias"):
        assert f"<h2>{part}</h2>" in text
    assert f"{100 * found['sensitivity']['low']:.2f}%" in text and "7000–9000" in text
    assert not re.search(r"<script|<link|src=|href=|url\(|QUITÉRIA|the-manager", text)
    records = outcome.stored(run).all_records("b").to_pydict()
    personal = {
        value for field in ("name", "mother_name", "birth_date") for value in records[field] if len(value) > 7
    }
    assert not [value for value in personal if value in text]
    assert "Took the report" in str(AuditEntry.objects.first())


def test_a_report_is_never_older_than_the_cutoffs(manager):
    assert manager.get("report_file").status_code == 302
    manager.page("report")
    assert "accuracy has not been measured" in manager.get("report_file").text
    manager.apply(7000, 9000)
    assert manager.get("report_file").status_code == 302
