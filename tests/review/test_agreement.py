import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from review import pace
from review.agreement import agreement, measure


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


def test_the_team_page_counts_current_votes_only(policy, finish_run, person):
    policy(reviews=2)
    run = finish_run()
    ana, bia, boss = person("ana", run), person("bia", run), person("boss", run, "manager")
    assert (agreement(run).pairs, pace.median_seconds(run)) == (0, None)
    assert "Nobody has reviewed" in boss.get("team").text
    hand = ana.hand()
    assert bia.hand() == hand
    ana.vote(hand[0], "non-match", seconds=900)
    for pair, hers, theirs in zip(
        hand, ("match", "match", "non-match"), ("match", "unsure", "non-match"), strict=True
    ):
        ana.vote(pair, hers, seconds=2)
        bia.vote(pair, theirs, seconds=6)
    page = boss.get("team").context
    assert page["reviewers"] == [
        pace.Reviewer("ana", 3, 2 / 3, 0, 2),
        pace.Reviewer("bia", 3, 1 / 3, 1 / 3, 6),
    ]
    assert page["agreement"].kappa == pytest.approx(0.5)
    assert (page["progress"].settled, page["progress"].disputed) == (2, 1)
    assert page["seconds_left"] == 2 * page["progress"].left * 4
