"""The bias page, and the report that includes it."""

import re

from linkage import outcome
from linkage.models import AuditEntry
from tests.accuracy.visitor import links


def test_bias_is_shown_by_sex_age_region_and_gaps(boss, run):
    breakdowns = boss.page("bias").context["breakdowns"]
    assert [(one["by"], one["name"]) for one in breakdowns][:2] == [
        ("decade", "birth_date"),
        ("value", "sex"),
    ]
    assert [one["name"] for one in breakdowns][2:] == ["municipality", ""]
    assert [group["name"] for group in breakdowns[1]["groups"]][:2] == ["F", "M"]
    for one in breakdowns:
        assert sum(group["records"] for group in one["groups"]) == outcome.stored(run).count_b
        assert sum(group["linked"] for group in one["groups"]) == len(links(run))


def test_a_column_can_be_added_unless_it_identifies_people(boss):
    assert boss.post("bias", column="name").status_code == 404
    boss.post("bias", column="sex")
    assert boss.page("bias").context["breakdowns"][-1]["by"] == "column"
    boss.post("bias", column="sex", remove="")
    assert boss.page("bias").context["breakdowns"][-1]["by"] == "gaps"


def test_the_report_stands_alone_and_holds_no_personal_data(boss, run, truth):
    boss.draw(200)
    boss.simulate_labels(truth)
    boss.apply(7000, 9000, reason="Because of QUITÉRIA")
    found = boss.page("report").context["found"]
    response = boss.get("report_file", download="")
    text = response.text
    assert response["Content-Disposition"].startswith("attachment")
    for part in ("Sources", "Data quality", "Method", "Counts at each step", "Cutoffs", "Accuracy", "Bias"):
        assert f"<h2>{part}</h2>" in text
    assert f"{100 * found['sensitivity']['low']:.2f}%" in text and "7000–9000" in text
    assert not re.search(r"<script|<link|src=|href=|url\(|QUITÉRIA|manager", text)
    records = outcome.stored(run).all_records("b").to_pydict()
    personal = {
        value for field in ("name", "mother_name", "birth_date") for value in records[field] if len(value) > 7
    }
    assert not [value for value in personal if value in text]
    assert "Took the report" in str(AuditEntry.objects.first())


def test_a_report_is_never_older_than_the_cutoffs(boss):
    assert boss.get("report_file").status_code == 302
    boss.page("report")
    assert "accuracy has not been measured" in boss.get("report_file").text
    boss.apply(7000, 9000)
    assert boss.get("report_file").status_code == 302
