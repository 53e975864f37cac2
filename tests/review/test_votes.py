from uuid import uuid4

import pytest

from linkage.models import AuditEntry, Project
from review import labels
from review.models import Pair, State, Vote
from tests.review.people import HER_AGAIN, HER_SISTER, TWIN, draw, links, outcomes, rows_of


def history(pair):
    return list(Vote.objects.filter(pair=pair).order_by("pk").values_list("label", "current"))


def test_a_decision_changes_the_links_and_is_audited(run, ana):
    (pair,) = draw(run, HER_AGAIN)
    assert HER_AGAIN in links(run)
    ana.review(pair, "non-match", tags=["sibling"], note="see the ward", seconds=4.5)
    assert HER_AGAIN not in links(run)
    assert Vote.objects.values_list("tags", "note", "seconds").get() == (["sibling"], "see the ward", 4.5)
    log = [str(entry) for entry in AuditEntry.objects.filter(user=ana.user, project=run.project)]
    assert f"Labelled pair A1–B1 of run {run.pk} a non-match" in log
    assert log[-1].startswith("Was shown A1–B1")


def test_a_decision_sent_twice_is_recorded_once_even_after_its_undo(ana):
    pair, token = ana.hand()[0], uuid4()
    ana.vote(pair, "match", token=token)
    ana.vote(pair, "match", token=token)
    assert history(pair) == [("match", True)]
    ana.vote(pair, "undo")
    ana.vote(pair, "match", token=token)
    assert history(pair) == [("match", False), ("", False)]


def test_undo_reopens_the_pair_for_the_same_person_and_keeps_the_history(run, ana, bia):
    pair = ana.hand()[0]
    ana.vote(pair, "match")
    assert pair in ana.vote(pair, "undo")["hand"]
    assert pair not in bia.hand()
    assert outcomes(run) == {}
    ana.vote(pair, "non-match")
    assert history(pair) == [("match", False), ("", False), ("non-match", True)]


def test_choosing_a_rival_labels_both_pairs(run, ana):
    ana.review(*draw(run, TWIN), "match", rival=HER_SISTER[0])
    assert outcomes(run) == {TWIN: "non-match", HER_SISTER: "match"}
    assert HER_SISTER in links(run)


def test_two_reviews_that_agree_settle_a_pair(policy, finish_run, person):
    policy(reviews=2)
    run = finish_run()
    (pair,) = draw(run, TWIN)
    assert pair not in person("ana", run).review(pair, "match")["hand"]
    assert outcomes(run) == {}
    person("bia", run).review(pair, "match")
    assert outcomes(run) == {TWIN: "match"}


@pytest.mark.parametrize(
    "second",
    [{"action": "match"}, {"action": "unsure"}, {"action": "match", "rival": 0}],
)
def test_a_disagreement_goes_to_the_adjudicator_with_every_vote_kept(policy, finish_run, person, second):
    policy(reviews=2)
    run = finish_run()
    (pair,) = draw(run, TWIN)
    person("ana", run).review(pair, "non-match")
    person("bia", run).review(pair, **second)
    assert outcomes(run) == {TWIN: "unsure"}
    assert len(labels.for_decisions(run)) == 0
    person("boss", run, "manager").at_adjudication().review(pair, "match")
    assert outcomes(run) == {TWIN: "match"}
    assert labels.settled(run).split.tolist() == [True]
    assert Vote.objects.filter(current=True).count() == 3


def test_the_adjudicator_sees_the_votes_and_outranks_a_later_correction(run, ana, boss):
    pair = ana.hand()[0]
    ana.vote(pair, "unsure", note="two mothers?")
    assert "two mothers?" in boss.at_adjudication().card(pair)
    boss.vote(pair, "non-match")
    ana.vote(pair, "match")
    assert outcomes(run) == {rows_of(pair): "non-match"}


def test_a_pair_that_the_adjudicator_gave_up_on_is_not_queued_again(finish_run, person, ana, boss):
    pair = ana.hand()[0]
    ana.vote(pair, "unsure")
    boss.at_adjudication().review(pair, "unsure")
    ana.post("release")
    assert pair not in person("bia", finish_run()).hand()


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
    run.delete()
    assert rows_of(decided) in links(rerun)


def test_asking_for_fewer_reviews_settles_the_pairs_that_have_enough(policy, finish_run, person):
    policy(reviews=2)
    run = finish_run()
    person("ana", run).review(*draw(run, TWIN), "match")
    person("boss", run, "manager").post("settings", reviews=1, overlap=0, lease_minutes=10)
    assert outcomes(run) == {TWIN: "match"}
    assert not Pair.objects.filter(state=State.OPEN, wanted=2).exists()


def test_one_to_one_warns_before_and_after_a_clashing_decision(finish_run, person):
    run = finish_run(one_to_one=True)
    ana = person("ana", run)
    first, second = draw(run, HER_AGAIN, TWIN)
    assert ana.review(first, "match")["warning"] == ""
    assert "matched to another record" in ana.card(second)
    assert "one-to-one" in ana.vote(second, "match")["warning"]


def test_a_deduplication_is_reviewed_like_a_linkage(finish_run, person):
    run = finish_run(dedupe=True)
    ana = person("ana", run)
    pair = ana.hand()[0]
    ana.vote(pair, "match")
    assert rows_of(pair) in links(run)


def test_a_reviewer_can_touch_only_the_pairs_handed_to_them(ana, bia):
    pair = bia.hand()[0]
    assert ana.post("vote", pair=pair, action="match", token=uuid4()).status_code == 404
    assert ana.post("reveal", pair=pair, fields="name").status_code == 404
    assert str(pair) not in ana.deal(want=pair)["cards"]
    assert ana.at_adjudication().post("deal").status_code == 403
    assert not Vote.objects.exists()


@pytest.mark.parametrize(
    "bad", [{"action": "yes"}, {"token": "x"}, {"rival": 10**9}, {"seconds": "nan"}, {"tags": "other"}]
)
def test_a_malformed_decision_is_refused(ana, bad):
    sent = {"pair": ana.hand()[0], "action": "match", "token": uuid4(), **bad}
    assert ana.post("vote", **sent).status_code == 400
    assert not Vote.objects.exists()
