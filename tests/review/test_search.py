import pytest

from linkage import outcome
from linkage.pipeline.results import Zone
from review.models import Vote
from tests.review.people import HER_AGAIN, HER_SISTER, SCRIPT, TWIN, draw, links, outcomes


def listed(response):
    return [(row["card"].candidates[0].row, row["card"].row_b) for row in response.context["rows"]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("zanzibar quiteria", [TWIN, HER_AGAIN]),
        ("EVENT-1", [HER_AGAIN]),
        ("=cmd(", [SCRIPT]),
        ("[\\ .*", []),
    ],
)
def test_search_ignores_case_and_accents_and_keeps_names_out_of_the_address(boss, text, expected):
    response = boss.post("pairs", text=text)
    assert listed(response) == expected
    assert response.redirect_chain == [(f"/runs/{boss.run.pk}/pairs/", 302)]
    assert "<script>alert" not in response.text


def test_filters_count_what_the_engine_decided(run, boss):
    decisions = outcome.current(run)
    for query, expected in [
        ({}, len(decisions)),
        ({"zone": int(Zone.NON_MATCH)}, (decisions.zone == Zone.NON_MATCH).sum()),
        ({"status": "linked", "high": 8000}, (decisions.linked & (decisions.score <= 8000)).sum()),
        ({"rivals": "on"}, len(outcome.stored(run).candidates)),
        ({"low": "high"}, 0),
    ]:
        assert boss.post("pairs", **query).context["page"].paginator.count == expected


def test_a_manager_overrules_a_reviewer_and_can_withdraw(run, ana, boss):
    ana.review(*draw(run, TWIN), "match")
    page = boss.post("pair", *TWIN, label="non-match", note="checked the register")
    assert TWIN not in links(run)
    assert [vote.user.username for vote in page.context["votes"]] == ["boss", "ana"]
    assert listed(boss.post("pairs", status="labelled")) == [TWIN]
    boss.post("pair", *TWIN, label="")
    assert TWIN in links(run)


def test_overruling_to_a_rival_displaces_the_accepted_pair(run, ana, boss):
    ana.review(*draw(run, TWIN), "match")
    boss.post("pair", *HER_SISTER, label="match")
    assert outcomes(run) == {TWIN: "non-match", HER_SISTER: "match"}
    assert HER_SISTER in links(run)


def test_a_form_with_no_answer_or_a_pair_that_is_no_candidate_saves_nothing(boss):
    boss.post("pair", *TWIN, label="perhaps")
    assert boss.post("pair", 2, 0, label="match").status_code == 404
    assert boss.get("pair", 10**30, 10**30).status_code == 404
    assert not Vote.objects.exists()


def test_the_models_reasons_are_shown_but_not_while_the_pair_is_blind(run, ana, boss):
    score = str(outcome.current(run).score[0])
    page = boss.get("pair", *TWIN)
    assert score in page.text
    assert {item["title"]: item["odds"] for item in page.context["evidence"]}["Name"] > 0
    (pair,) = draw(run, TWIN)
    ana.review(pair, "unsure", note="my doubt")
    for page in (boss.get("pair", *TWIN), boss.post("pairs", text="event-0")):
        assert "event-0" in page.text
        assert not any(secret in page.text for secret in (f">{score}", "my doubt", "Log-odds"))
    assert listed(boss.post("pairs", text="event-0", low=1)) == []
