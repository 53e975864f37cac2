from uuid import uuid4

import pytest
from django.core.exceptions import PermissionDenied
from django.http import Http404

from linkage.models import AuditEntry, Project
from linkage.pipeline.spec import Field, Method
from linkage.services import outcome
from review.models import Pair, Vote
from review.pairs import lookup
from review.queue import arrangements
from review.queue.leases import Desk
from review.queue.policies import policy_of
from review.verdicts import State, labels, rulings, transfer
from review.verdicts.conflicts import settle_imported
from review.verdicts.places import queue_of
from tests.ballots import ballot
from tests.review.people import HER_AGAIN, HER_SISTER, TWIN, conflicts, draw, links, outcomes, rows_of


def history(case):
    """Each answer, and whether it was withdrawn."""
    return [(vote.answer, bool(vote.withdrawal)) for vote in Vote.objects.filter(case=case).order_by("pk")]


def test_a_decision_changes_the_links_and_is_audited(run, ana):
    (case,) = draw(run, HER_AGAIN)
    assert HER_AGAIN in links(run)
    ana.review(case, "non-match", tags=["sibling"], note="see the ward", seconds=4.5)
    assert HER_AGAIN not in links(run)
    assert Vote.objects.values_list("tags", "note", "seconds").get() == (["sibling"], "see the ward", 4.5)
    log = [str(entry) for entry in AuditEntry.objects.filter(user=ana.user, project=run.project)]
    assert f"Labelled pair rows 1 × 1 of run {run.pk} a non-match" in log
    assert log[-1].startswith("Was shown rows 1 × 1")


def test_a_decision_sent_twice_is_recorded_once_even_after_its_undo(ana):
    case, token = ana.hand()[0], uuid4()
    ana.vote(case, "match", token=token)
    ana.vote(case, "match", token=token)
    assert history(case) == [("match", False)]
    ana.undo()
    ana.undo()
    ana.vote(case, "match", token=token)
    assert history(case) == [("match", True), ("", False)]


def test_undo_reopens_the_record_for_the_same_person_and_keeps_the_history(run, ana, bia):
    case = ana.hand()[0]
    ana.vote(case, "match")
    assert case in ana.undo()["hand"]
    assert case not in bia.hand()
    assert outcomes(run) == {}
    ana.vote(case, "non-match")
    assert history(case) == [("match", True), ("", False), ("non-match", False)]


def test_choosing_a_rival_labels_both_pairs(run, ana):
    ana.review(*draw(run, TWIN), "match", candidate=HER_SISTER[0])
    assert outcomes(run) == {TWIN: "non-match", HER_SISTER: "match"}
    assert HER_SISTER in links(run)


def test_two_reviews_that_agree_settle_a_pair(policy, finish_run, person):
    policy(reviews=2)
    run = finish_run()
    (case,) = draw(run, TWIN)
    assert case not in person("ana", run).review(case, "match")["hand"]
    assert outcomes(run) == {}
    person("bia", run).review(case, "match")
    assert outcomes(run) == {TWIN: "match"}


@pytest.mark.parametrize(
    "second", [{"action": "match"}, {"action": "unsure"}, {"action": "match", "candidate": 0}]
)
def test_a_disagreement_goes_to_the_adjudicator_with_every_vote_kept(policy, finish_run, person, second):
    policy(reviews=2)
    run = finish_run()
    (case,) = draw(run, TWIN)
    person("ana", run).review(case, "none")
    person("bia", run).review(case, **second)
    assert "unsure" in outcomes(run).values()
    assert not outcome.labels(run).match.any()
    person("boss", run, "manager").at_adjudication().review(case, "match", candidate=TWIN[0])
    assert [pair for pair, label in outcomes(run).items() if label != "non-match"] == [TWIN]
    assert labels.verdicts_of(run).split.any() and not conflicts(run)
    assert Vote.objects.filter(withdrawal=None).count() == 3


def test_the_adjudicator_sees_the_votes_and_outranks_a_later_correction(run, ana, boss):
    case = ana.hand()[0]
    ana.vote(case, "unsure", note="two mothers?")
    assert "two mothers?" in boss.at_adjudication().card(case)
    boss.vote(case, "non-match")
    assert "cannot count" in ana.vote(case, "match")["warning"]
    assert outcomes(run)[rows_of(case)] == "non-match"
    assert conflicts(run) == {rows_of(case)}


def test_a_record_that_the_adjudicator_gave_up_on_is_not_queued_again(finish_run, person, ana, boss):
    case = ana.hand()[0]
    ana.vote(case, "unsure")
    assert boss.at_adjudication().review(case, "unsure")["hand"] == []
    ana.post("release")
    assert case not in person("bia", finish_run()).hand()


def test_a_ruling_stands_against_a_reviewer_who_picks_that_candidate(run, ana, boss):
    case = draw(run, TWIN, HER_SISTER)[0]
    ana.hand()
    boss.overrule(TWIN, "non-match")
    assert "cannot count" in ana.vote(case, "match", candidate=TWIN[0])["warning"]
    assert TWIN not in links(run)
    assert "Ruled out" in ana.card(case)


def test_a_record_leaves_the_queue_when_a_manager_matches_its_rival(run, ana, boss):
    (case,) = draw(run, TWIN)
    assert case in ana.hand()
    boss.overrule(HER_SISTER, "match")
    assert case not in ana.hand()
    assert "cannot count" in ana.vote(case, "match")["warning"]
    assert links(run) & {TWIN, HER_SISTER} == {HER_SISTER}


def test_withdrawing_a_ruling_on_a_rival_brings_the_reviewers_link_back(run, ana, boss):
    ana.review(*draw(run, TWIN), "match")
    boss.overrule(HER_SISTER, "match")
    boss.withdraw()
    assert outcomes(run) == {TWIN: "match"}
    assert TWIN in links(run)


def test_rejecting_the_first_candidate_leaves_the_rival_that_a_reviewer_picked(run, ana, boss):
    ana.review(*draw(run, TWIN), "match", candidate=HER_SISTER[0])
    boss.overrule(TWIN, "non-match")
    assert outcomes(run) == {TWIN: "non-match", HER_SISTER: "match"}


@pytest.mark.parametrize(("pair", "label"), [(TWIN, "non-match"), (HER_SISTER, "match")])
def test_a_ruling_from_a_page_opened_before_another_is_a_conflict(run, person, boss, pair, label):
    other = person("other", run, "manager")
    knew = other.get("pair", *pair).context["knew"]
    boss.overrule(TWIN, "match")
    assert "Someone decided otherwise" in other.overrule(pair, label, knew=knew).text
    assert TWIN in links(run) and conflicts(run)
    other.overrule(pair, label)
    assert TWIN not in links(run) and not conflicts(run)


def test_decisions_and_disputes_carry_over_to_a_rerun_but_not_to_another_project(
    run, finish_run, person, ana
):
    decided, disputed, _ = ana.hand()
    ana.vote(decided, "match")
    ana.vote(disputed, "unsure")
    rerun = finish_run()
    assert outcomes(rerun) == outcomes(run) != {}
    assert not {decided, disputed} & set(person("bia", rerun).hand())
    assert person("boss", rerun, "manager").at_adjudication().hand() == [disputed]
    assert outcomes(finish_run(project=Project.objects.create(name="Other"))) == {}
    pair = rows_of(decided)
    run.delete()
    assert pair in links(rerun)


def test_a_verdict_binds_the_files_the_other_way_round_but_not_another_subject(run, finish_run, boss):
    boss.overrule(HER_SISTER, "match")
    boss.overrule(HER_AGAIN, "non-match")
    turned = finish_run(turned=True)
    assert HER_SISTER[::-1] in links(turned) and HER_AGAIN[::-1] not in links(turned)
    mothers = Field("name", "full_name", ("name",), ("mother_name",))
    assert outcomes(finish_run(fields=(mothers,), method=Method.FULL)) == {}


def test_asking_for_fewer_reviews_settles_the_pairs_that_have_enough(policy, finish_run, person):
    policy(reviews=2)
    run = finish_run()
    (case,) = draw(run, TWIN)
    person("ana", run).review(case, "match")
    boss = person("boss", run, "manager")
    boss.post("settings", reviews=1, overlap=0, lease_minutes=10)
    assert outcomes(run) == {TWIN: "match"} and case not in boss.hand()
    assert not Pair.objects.filter(state=State.OPEN, wanted=2).exists()
    boss.post("settings", reviews=3, overlap=0, lease_minutes=10)
    assert outcomes(run) == {TWIN: "match"}


def test_one_to_one_warns_before_and_after_a_clashing_decision(finish_run, person):
    run = finish_run(one_to_one=True)
    ana = person("ana", run)
    first, second = draw(run, HER_AGAIN, TWIN)
    assert ana.review(first, "match")["warning"] == ""
    assert "matched to another record" in ana.card(second)
    assert "one-to-one" in ana.vote(second, "match")["warning"]
    assert links(run) & {TWIN, HER_AGAIN} == {HER_AGAIN} and conflicts(run) == {TWIN}
    person("boss", run, "manager").overrule(TWIN, "match")
    assert links(run) & {TWIN, HER_AGAIN} == {TWIN} and not conflicts(run)


def test_a_deduplication_is_reviewed_like_a_linkage(finish_run, person):
    run = finish_run(dedupe=True)
    ana = person("ana", run)
    case = ana.hand()[0]
    ana.vote(case, "match")
    assert rows_of(case) in links(run)


def test_in_a_deduplication_a_chain_of_matches_cannot_silently_undo_a_non_match(finish_run, person):
    run = finish_run(dedupe=True)
    boss = person("boss", run, "manager")

    def together(*rows):
        lines = boss.client.get(f"/runs/{run.pk}/clusters.csv").getvalue().decode().splitlines()
        return len({lines[row + 1].split(",")[2] for row in rows}) == 1

    rulings.take_in(
        boss.user,
        run,
        [rulings.Ruling(*each) for each in [(5, 6, "non-match"), (5, 7, "match"), (6, 7, "match")]],
    )
    assert together(5, 7) and not together(5, 6) and conflicts(run) == {(6, 7)}
    boss.overrule((7, 6), "match")
    assert together(6, 7) and not together(5, 6) and not conflicts(run)


def test_my_decisions_lists_a_run_that_compared_only_a_key(run, finish_run, person, ana):
    ana.review(*draw(run, TWIN), "match")
    keyed = finish_run(fields=(), key_a="birth_date", key_b="birth_date")
    assert "event-0" in person("ana", keyed).get("history").text
    assert TWIN in links(keyed)


def test_a_reviewer_can_touch_only_the_records_handed_to_them(ana, bia):
    case = bia.hand()[0]
    assert ana.post("vote", **ballot(bia.cards[case], "match")).status_code == 404
    assert ana.post("reveal", case=case, fields="name").status_code == 404
    assert str(case) not in ana.deal(want=case)["cards"]
    assert ana.at_adjudication().post("deal").status_code == 403
    assert not Vote.objects.exists()


@pytest.mark.parametrize(
    ("role", "refusal"), [("reviewer", PermissionDenied), ("analyst", PermissionDenied), (None, Http404)]
)
def test_each_verb_checks_the_role_itself(run, boss, person, tmp_path, role, refusal):
    boss.overrule(TWIN, "match")
    user, queue, policy = person("caio", run, role).user, queue_of(run), policy_of(run.project)
    given = [rulings.Ruling(*TWIN, "non-match")]
    for verb in (
        lambda: Desk(queue, policy, user, adjudicating=role == "reviewer"),
        lambda: rulings.overrule(user, run, given),
        lambda: rulings.take_in(user, run, given),
        lambda: rulings.withdraw(user, queue, Vote.objects.get()),
        lambda: settle_imported(user, run, accept=True, knew=1),
        lambda: transfer.import_labels(user, run, tmp_path / "labels.csv"),
        lambda: transfer.export(user, run, "labels"),
        lambda: lookup.ask(user, run, 0, "zanzibar"),
        lambda: arrangements.change_policy(user, policy),
        lambda: arrangements.choose_context(user, queue, ["ward"], []),
    ):
        with pytest.raises(refusal):
            verb()
    assert Vote.objects.count() == 1


@pytest.mark.parametrize(
    "bad",
    [
        {"action": "yes"},
        {"token": "x"},
        {"candidate": 10**9},
        {"candidate": 1499, "shown": "1499"},
        {"shown": ""},
        {"seconds": "nan"},
        {"tags": "other"},
    ],
)
def test_a_malformed_decision_is_refused(ana, bad):
    case = ana.hand()[0]
    assert ana.post("vote", **ballot(ana.cards[case], "match") | bad).status_code == 400
    assert not Vote.objects.exists()
