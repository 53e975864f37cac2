from dataclasses import replace

import numpy as np
import pytest

from accuracy.stats.unseen import hidden_by_blocking, recapture
from linkage.pipeline.shared.results import BlockingLoss
from tests.accuracy.stats.invented import labelled_round, population, start


@pytest.mark.parametrize(("keys", "chance"), [(2, 0.7), (5, 0.4), (20, 0.15)])
def test_independent_keys_reveal_how_many_links_share_none(keys, chance):
    shared = np.bincount(np.random.default_rng(1).binomial(keys, chance, 50_000), minlength=5)
    assert recapture(keys, [0, *shared[1:5]]) == pytest.approx(shared[0], rel=0.1)


def test_nothing_is_hidden_without_blocking():
    assert hidden_by_blocking(BlockingLoss(), 1, [0, 3000, 0, 0, 0]).plain() == {
        "estimate": 0,
        "low": 0,
        "high": 0,
    }


def test_a_rescue_sample_that_found_nothing_still_allows_some_loss():
    hidden = hidden_by_blocking(BlockingLoss(eligible=20_000, searched=1000, found=0), 1, [0] * 5)
    assert hidden.value == 0
    assert hidden.high == pytest.approx(60, rel=0.1)


def test_true_pairs_just_above_the_floor_imply_more_below_it():
    run, true = population()
    cut = replace(run, summary=run.summary | {"floor": 7000})
    unseen = labelled_round(start(cut), true, 600, 1).figures()["unseen_partners"]
    assert unseen.value == pytest.approx(np.sum(true & (run.candidates.score < 8000)) / 2, rel=0.25)
