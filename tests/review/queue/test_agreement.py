import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from linkage.pipeline.spec import Method
from linkage.services import outcome
from review.queue import pace
from review.queue.agreement import agreement, measure
from tests.review.people import HER_AGAIN, HER_SISTER, SCRIPT, TWIN, draw, outcomes


@pytest.mark.parametrize("seed", range(5))
def test_two_reviewers_get_cohens_kappa(seed):
    rng = np.random.default_rng(seed)
    first = rng.integers(0, 3, 80)
    second = np.where(rng.random(80) < 0.6, first, rng.integers(0, 2, 80))
    result = measure(np.tile(np.arange(80), 2), np.repeat([0, 1], 80), np.concatenate([first, second]))
    assert result.method == "cohen"
    assert result.share == pytest.approx((first == second).mean())
    assert result.kappa == pytest.approx(cohen_kappa_score(first, second))


def test_three_reviewers_get_fleisss_kappa():
    # Agreement is (1 + 1 + 1/3 + 1) / 4 = 5/6, and chance is (2/3)^2 + (1/3)^2 = 5/9.
    result = measure(np.repeat(np.arange(4), 3), np.tile(np.arange(3), 4), np.array(list("mmmmmmmmnnnn")))
    assert (result.method, result.pairs) == ("fleiss", 4)
    assert result.kappa == pytest.approx((5 / 6 - 5 / 9) / (1 - 5 / 9))


def test_kappa_is_not_estimable_from_one_answer():
    result = measure(np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]), np.array(list("mmmm")))
    assert (result.share, result.kappa) == (1, None)


def test_the_team_page_counts_each_reviewers_answer_once(policy, finish_run, person):
    policy(reviews=2)
    run = finish_run()
    ana, bia, boss = person("ana", run), person("bia", run), person("boss", run, "manager")
    assert (agreement(run).pairs, pace.median_seconds(run)) == (0, None)
    assert "Nobody has reviewed" in boss.get("team").text
    hand = draw(run, TWIN, HER_AGAIN, SCRIPT)
    assert set(ana.hand()) == set(bia.hand()) == set(hand)
    ana.vote(hand[0], "none", seconds=900)
    ana.undo()
    for case, hers, theirs in zip(hand, ("match", "match", "none"), ("match", "unsure", "none"), strict=True):
        ana.vote(case, hers, seconds=2)
        bia.vote(case, theirs, seconds=6)
    page = boss.get("team").context
    assert page["reviewers"] == [
        pace.Reviewer("ana", 3, 2 / 3, 0, 2),
        pace.Reviewer("bia", 3, 1 / 3, 1 / 3, 6),
    ]
    assert page["agreement"].kappa == pytest.approx(0.5)
    assert (page["progress"].settled, page["progress"].disputed) == (2, 1)
    assert page["seconds_left"] == 2 * page["progress"].left * 4

    boss.at_adjudication().review(hand[1], "match")
    assert "cannot count" in bia.vote(hand[1], "non-match")["warning"]
    assert bia.undo()["warning"] == ""
    bia.tokens.pop()
    assert "cannot be undone" in bia.undo()["warning"]
    bia.vote(hand[1], "match")
    assert agreement(run) == page["agreement"]


def test_two_reviewers_who_pick_different_rivals_disagree(policy, finish_run, person):
    policy(reviews=2)
    run = finish_run(method=Method.FULL)
    candidates = outcome.stored(run).candidates
    third = int(np.flatnonzero(candidates.rank == 2)[0])
    (case,) = draw(run, (candidates.row_a[third - 2], candidates.row_b[third]))
    for name, at in (("ana", third - 1), ("bia", third)):
        person(name, run).review(case, "match", candidate=candidates.row_a[at])
    assert (agreement(run).pairs, agreement(run).share) == (1, 0)
    assert person("boss", run, "manager").at_adjudication().hand() == [case]


def test_rejecting_the_first_candidate_and_then_matching_another_agrees_with_picking_it(
    policy, finish_run, person
):
    policy(reviews=2)
    run = finish_run()
    case, ana = draw(run, TWIN, HER_SISTER)[0], person("ana", run)
    assert case in ana.review(case, "non-match", candidate=TWIN[0], staying="on")["hand"]
    for reviewer in (ana, person("bia", run)):
        assert case not in reviewer.review(case, "match", candidate=HER_SISTER[0])["hand"]
    assert (agreement(run).share, outcomes(run)[HER_SISTER]) == (1, "match")
