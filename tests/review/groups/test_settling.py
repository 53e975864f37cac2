"""A manager splits, merges and confirms people."""

import pytest
from django.core.exceptions import PermissionDenied
from django.urls import reverse
from playwright.sync_api import expect

from review.models import Vote
from review.people import settling
from tests.review.groups.conftest import (
    ALONE,
    DIED,
    DIED_AGAIN,
    EARLY,
    LATE,
    SLIP,
    person_page,
    settle,
    together,
)
from tests.review.people import conflicts


def test_a_merge_undoes_a_split(run, manager, run_jobs):
    after = settle(manager, person_page(manager, run, LATE), "split", other=[EARLY, SLIP], note="Twins")
    assert after.context["job"].active and "Split off" not in after.text
    run_jobs()
    assert (together(run, LATE), together(run, SLIP)) == ([LATE], [EARLY, SLIP])
    settle(manager, person_page(manager, run, LATE, **{"with": SLIP}), "merge")
    run_jobs()
    assert together(run, LATE) == [LATE, EARLY, SLIP] and not conflicts(run)
    assert {link.decider for link in person_page(manager, run, LATE).context["links"]} == {"by a person"}


def test_strangers_can_be_merged_and_a_rerun_keeps_that(run, manager, study):
    settle(manager, person_page(manager, run, ALONE, **{"with": DIED}), "merge")
    assert together(study.link(run.dataset_a, None), ALONE) == [DIED, DIED_AGAIN, ALONE]


def test_a_confirmed_group_is_no_longer_doubtful(run, manager, run_jobs):
    settle(manager, person_page(manager, run, DIED), "merge")
    run_jobs()
    assert person_page(manager, run, DIED).context["doubts"] == []


def test_a_page_from_before_another_decision_changes_nothing(run, manager, member, run_jobs):
    old_tab = person_page(manager, run, LATE)
    other = member("other", "manager")
    settle(other, person_page(other, run, LATE), "split", other=[SLIP])
    run_jobs()
    votes = Vote.objects.count()
    assert "since you opened the page" in settle(manager, old_tab, "merge").text
    assert Vote.objects.count() == votes


@pytest.mark.parametrize("data", [{}, {"other": [LATE, EARLY, SLIP]}, {"other": [1], "rows": "1 999999"}])
def test_a_split_that_makes_no_sense_is_refused(run, manager, data):
    assert "notice error" in settle(manager, person_page(manager, run, LATE), "split", **data).text
    assert not Vote.objects.exists()


def test_ticks_are_not_confirmed_away(run, manager):
    assert "notice error" in settle(manager, person_page(manager, run, LATE), "merge", other=[SLIP]).text
    assert not Vote.objects.exists()


def test_only_managers_settle(run, reviewer):
    with pytest.raises(PermissionDenied):
        settling.merge(reviewer.user, run, [LATE, ALONE], knew=0)


@pytest.mark.django_db(transaction=True)
def test_from_search_to_split_in_a_browser(run, manager, page_of, run_jobs, axe):
    page = page_of(manager)
    page.goto(reverse("review:people", args=[run.pk]))
    expect(page.locator("#sizes .main-svg").first).to_be_visible()
    assert not axe(page)
    page.get_by_label("Name, id or other value").fill("zanzibar")
    page.get_by_role("button", name="Search").click()
    page.get_by_role("link", name="late").click()
    assert not axe(page)
    page.get_by_label("Someone else: slip").check()
    page.get_by_role("button", name="Split off the ticked records").click()
    expect(page.get_by_text("Waiting for a worker")).to_be_visible()
    run_jobs()
    expect(page.get_by_text("Records: 2")).to_be_visible()
