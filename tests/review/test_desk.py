"""The desk in a real browser."""

import re

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from linkage import outcome
from linkage.models import AuditEntry
from review.models import Lease, Vote
from tests.review.people import HER_SISTER, SCRIPT, TWIN, draw, outcomes

pytestmark = pytest.mark.django_db(transaction=True)
SMALL_LAPTOP = {"width": 1280, "height": 620}


@pytest.fixture
def visit(page_of):
    def open_page(person, view="desk", *arguments, **options):
        page = page_of(person.client, viewport=SMALL_LAPTOP, **options)
        page.goto(reverse(f"review:{view}", args=[person.run.pk, *arguments]))
        if view in ("desk", "adjudicate"):
            shown(page)
        return page

    return open_page


def shown(page):
    return int(page.locator("article.pair").get_attribute("data-pair"))


def saved(page):
    expect(page.locator("#desk")).to_have_attribute("data-unsaved", "0", timeout=20_000)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    saved(page)


def votes():
    return list(Vote.objects.order_by("pk").values_list("pair", "label", "current"))


def test_each_key_decides_the_pair_on_the_screen(visit, ana):
    page, pairs = visit(ana), []
    for key in "mnus":
        pairs.append(shown(page))
        press(page, key)
    assert votes() == [(pairs[0], "match", True), (pairs[1], "non-match", True), (pairs[2], "unsure", True)]
    assert Lease.objects.get(skipped=True).pair_id == pairs[3]
    expect(page.locator("#progress")).to_contain_text("2 settled")
    press(page, "z")
    assert shown(page) == pairs[3]
    assert len(votes()) == 3


def test_a_held_key_and_a_double_click_decide_one_pair_each(visit, ana):
    page = visit(ana)
    for _ in range(8):
        page.keyboard.down("m")
    page.keyboard.up("m")
    saved(page)
    page.get_by_role("button", name="Non-match").dblclick()
    saved(page)
    assert [label for _, label, _ in votes()] == ["match", "non-match"]


def test_undo_works_before_and_after_a_reload_and_keeps_the_history(visit, ana):
    page = visit(ana)
    first = shown(page)
    press(page, "m", "z")
    assert shown(page) == first
    press(page, "u")
    page.reload()
    assert shown(page) != first
    press(page, "z")
    assert shown(page) == first
    press(page, "n")
    expected = [("match", False), ("", False), ("unsure", False), ("", False), ("non-match", True)]
    assert votes() == [(first, *vote) for vote in expected]


def test_unsaved_decisions_are_shown_and_survive_a_reload(visit, ana):
    page = visit(ana)
    page.route("**/vote/", lambda route: route.abort())
    page.on("dialog", lambda leaving_unsaved: leaving_unsaved.accept())
    pairs = []
    for key in "mn":
        pairs.append(shown(page))  # already loaded, though the server is out of reach
        page.keyboard.press(key)
    expect(page.locator("#saved")).to_have_text("Unsaved: 2")
    expect(page.get_by_text("cannot be reached")).to_be_visible()
    page.reload()
    expect(page.locator("#saved")).to_have_text("Unsaved: 2")
    assert votes() == []
    page.unroute("**/vote/")
    saved(page)
    assert votes() == [(pairs[0], "match", True), (pairs[1], "non-match", True)]
    assert shown(page) not in pairs


def test_a_decision_whose_answer_was_lost_is_sent_again_and_counted_once(visit, ana):
    page, answers = visit(ana), []

    def lose_the_first_answer(route):
        answers.append(route.fetch())
        return route.abort() if len(answers) == 1 else route.fulfill(response=answers[-1])

    page.route("**/vote/", lose_the_first_answer)
    press(page, "m")
    assert [answer.status for answer in answers] == [200, 200]
    assert len(votes()) == 1


def test_a_decision_made_after_the_session_ended_is_sent_after_signing_in(visit, ana):
    ana.user.set_password("a long password")
    ana.user.save()
    ana.client.force_login(ana.user)
    page = visit(ana)
    pair = shown(page)
    ana.client.logout()
    page.keyboard.press("m")
    page.get_by_role("link", name="Sign in again").click()
    page.fill("[name=username]", "ana")
    page.fill("[name=password]", "a long password")
    page.keyboard.press("Enter")
    assert shown(page) != pair
    assert votes() == [(pair, "match", True)]


def test_a_rival_tags_and_a_note_from_the_keyboard_then_a_correction(visit, run, ana):
    draw(run, TWIN)
    page = visit(ana)
    press(page, "2", "t", "Space", "c")
    page.keyboard.type("mum's name unsure")
    expect(page.locator(".candidate:visible")).to_contain_text("twin-a")
    expect(page.locator("#spoken")).to_contain_text("Mother's name Missing")
    press(page, "Enter", "m")
    assert outcomes(run) == {TWIN: "non-match", HER_SISTER: "match"}
    assert Vote.objects.values_list("tags", "note").get() == (["typing"], "mum's name unsure")
    expect(page.locator("#note")).to_have_value("")
    page.get_by_role("link", name="My decisions").click()
    page.get_by_role("link", name="Reopen").click()
    expect(page.locator("#note")).to_have_value("mum's name unsure")
    press(page, "m")
    assert outcomes(run) == {TWIN: "match"}


def test_a_calibration_pairs_source_holds_no_score_stratum_or_other_vote(visit, policy, finish_run, person):
    policy(reviews=2)
    run = finish_run()
    (pair,) = draw(run, TWIN)
    person("ana", run).review(pair, "non-match", note="her secret doubt")
    candidates = outcome.stored(run).candidates
    scores = "|".join(map(str, candidates.score[list(candidates.of(TWIN[1]))]))
    for who, view in ((person("bia", run), "desk"), (person("boss", run, "manager"), "adjudicate")):
        page = visit(who, view)
        with page.expect_response("**/deal/") as answer:
            page.reload()
        assert shown(page) == pair
        for source in (page.content(), answer.value.text()):
            assert not re.search(rf"\b({scores}|score|probability|stratum|ana)\b|secret", source)
        press(page, "m")


def test_masked_values_reach_the_page_only_when_revealed(visit, policy, run, ana):
    policy(masked=True)
    draw(run, TWIN)
    page = visit(ana)
    assert "1990-03" not in page.content()
    page.keyboard.press("r")
    expect(page.locator(".candidate:visible")).to_contain_text("1990-03-15")
    assert "ZANZIBAR" not in page.content()
    page.get_by_role("button", name="Reveal Name").click()
    expect(page.locator(".candidate:visible")).to_contain_text(re.compile("ZANZIBAR.*1990-03-15", re.S))
    assert AuditEntry.objects.filter(action__startswith="Revealed").count() == 2


@pytest.mark.parametrize(("scheme", "locale"), [("light", "en"), ("dark", "pt-BR")])
def test_pages_fit_a_small_laptop_and_have_no_serious_accessibility_fault(
    visit, axe, policy, run, boss, scheme, locale
):
    policy(guidance="Twins share a date.")
    boss.review(*draw(run, SCRIPT), "match")
    boss.post("release")
    draw(run, TWIN)
    page = visit(boss, color_scheme=scheme, locale=locale)
    for part in (".desk-actions", ".rivals"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    assert axe(page) == []
    for view, *arguments in [["history"], ["team"], ["settings"], ["labels"], ["pairs"], ["pair", *SCRIPT]]:
        page.goto(reverse(f"review:{view}", args=[run.pk, *arguments]))
        assert axe(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= SMALL_LAPTOP["width"]
