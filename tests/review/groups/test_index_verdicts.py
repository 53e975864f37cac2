"""Verdicts follow records from state to state, and pass between the index and the runs of its sources."""

import pytest
from django.urls import reverse

from linkage.services import index, outcome
from review.models import Mark, Vote
from review.verdicts import rulings
from review.verdicts.rulings import Ruling
from tests.review.groups.conftest import ids_of, person_page, row_of, settle
from tests.review.people import conflicts, outcomes

STRANGERS = ("registry", "R1"), ("admissions", "A1")


@pytest.fixture
def linkage(study, files):
    """With the files the other way round from the index."""
    return study.link(files["admissions"], files["registry"])


def rows(state):
    return [row_of(state, *record) for record in STRANGERS]


def joined(client, state):
    ids = ids_of(client, state)
    return len({ids[record] for record in STRANGERS}) == 1


def merge(client, state):
    one, other = rows(state)
    settle(client, person_page(client, state, one, **{"with": other}), "merge")


def test_a_linkages_verdict_binds_an_index_built_later(linkage, files, study, manager):
    rulings.overrule(manager.user, linkage, [Ruling(0, 0, "match")])
    state = study.change(index.add, [files["registry"], files["admissions"]])
    assert joined(manager, state) and state.changed["people"] == len(set(ids_of(manager, state).values()))
    study.change(index.add, [files["deaths"]])
    assert Mark.objects.count() == 2


def test_a_linkages_verdict_and_its_withdrawal_reach_the_index(state, linkage, study, manager, person):
    boss = person("manager", state, "manager")
    assert not joined(manager, state)
    rulings.overrule(manager.user, linkage, [Ruling(0, 0, "match")])
    assert joined(manager, state)
    assert "Withdraw" in boss.get("pair", *rows(state)).text
    boss.withdraw()
    assert not joined(manager, state) and not outcomes(linkage) and not outcomes(state)


def test_a_withdrawn_verdict_changes_no_id_in_later_states(state, files, study, manager, person):
    rulings.overrule(manager.user, state, [Ruling(*rows(state), "match")])
    later = study.change(index.add, [files["deaths"]])
    person("manager", later, "manager").withdraw()
    before, after = ids_of(manager, later), ids_of(manager, study.change(index.withdraw, "deaths"))
    assert len({before[record] for record in STRANGERS}) == 2
    assert all(before[record] == after[record] for record in STRANGERS)


def test_a_deduplications_verdict_binds_the_index(state, files, study, manager):
    rulings.overrule(manager.user, study.link(files["registry"], None), [Ruling(0, 1, "match")])
    ids = ids_of(manager, state)
    assert ids["registry", "R1"] == ids["registry", "R2"]


def test_the_indexs_verdicts_bind_linkages_earlier_and_later(state, linkage, files, study, manager):
    merge(manager, state)
    assert outcomes(linkage) and set(outcomes(linkage).values()) == {"match"}
    assert outcomes(study.link(files["registry"], files["admissions"]))[0, 0] == "match"


def test_a_ruling_in_ignorance_is_a_conflict_in_both(state, linkage, manager):
    rulings.overrule(manager.user, linkage, [Ruling(0, 0, "match")])
    rulings.take_in(manager.user, state, [Ruling(*rows(state), "non-match")])
    assert len(conflicts(state)) == len(conflicts(linkage)) == 1
    for run in (state, linkage):
        assert manager.get(reverse("review:conflicts", args=[run.pk])).context["rows"][0]["votes"]


def test_a_verdict_about_the_mother_does_not_bind_it(state, files, study, manager):
    mothers = study.link(files["admissions"], files["registry"], subject_b="mother")
    rulings.overrule(manager.user, mothers, [Ruling(0, 0, "match")])
    assert outcomes(mothers) and not outcomes(state)


def test_verdicts_follow_records_whose_rows_move(state, files, study, manager, three_sources):
    merge(manager, state)
    newer = study.add("registry.csv", three_sources[0]["registry"][::-1], replaces=files["registry"])
    assert joined(manager, study.change(index.add, [newer, files["deaths"]]))
    study.change(index.withdraw, "registry")
    assert joined(manager, study.change(index.add, [newer]))


def test_a_verdict_on_a_record_that_has_gone_lapses(state, linkage, files, study, manager, three_sources):
    rulings.overrule(manager.user, linkage, [Ruling(0, 0, "match")])
    newer = study.add("registry.csv", three_sources[0]["registry"][1:], replaces=files["registry"])
    page = manager.get(reverse("review:lapsed", args=[study.change(index.add, [newer]).pk]))
    ((_, decided_in, pair),) = page.context["rows"]
    assert (decided_in, pair.id_a, pair.id_b) == (linkage, "A1", "R1")


def test_the_desk_names_sources_and_its_votes_last(state, files, study, person, manager):
    ana = person("ana", state)
    manager.post(
        reverse("review:settings", args=[state.pk]),
        {"reviews": 1, "overlap": 0, "lease_minutes": 5, "a": ["ward"]},
    )
    study.wait()
    case = ana.hand()[0]
    assert "admissions A" in ana.cards[case] and "ward" in ana.cards[case]
    ana.vote(case, "none")
    later = study.change(index.add, [files["deaths"]])
    assert Vote.objects.count() == 1 and len(outcome.labels(later)) == len(outcome.labels(state)) > 0


def test_an_earlier_states_sample_hides_nothing_in_the_next(state, files, study, manager):
    manager.post(reverse("accuracy:draw", args=[state.pk]), {"size": 20, "seed": 1, "after": 0})
    study.wait()
    later = study.change(index.add, [files["deaths"]])
    assert [person_page(manager, each, 0).context["sampled"] for each in (state, later)] == [True, False]
