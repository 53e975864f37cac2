import numpy as np
import pytest

from compute import Weights
from compute.cpu import CpuDevice
from tests import reference
from tests.compute.cases import check_scorer, pack

ROW = np.zeros(1, np.int32)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("parts", "words"), [(7, 2), (30, 2), (2, 2), (1, 3), (1, 16), (3, 1), (2, 70)])
def test_scores_equal_the_reference(seed, parts, words):
    check_scorer(CpuDevice(), np.random.default_rng(seed), parts, words, pairs=200)


def test_every_possible_dice_of_a_part_is_exact():
    filters = pack(np.arange(128) < np.arange(129)[:, None])[:, None]
    queries, targets = np.indices((129, 129), np.int32).reshape(2, -1)
    found = CpuDevice().scorer(filters, Weights(np.array([100_000])))(filters, queries, targets, 0)
    pairs = zip(queries.tolist(), targets.tolist(), strict=True)
    assert found.tolist() == [reference.dice(2**a - 1, 2**b - 1) for a, b in pairs]


def test_a_score_equal_to_the_floor_is_kept():
    query, target = np.array([[[0b0011]]], np.uint64), np.array([[[0b0110]]], np.uint64)
    score = CpuDevice().scorer(target, Weights(np.array([1])))
    assert [score(query, ROW, ROW, floor)[0] for floor in (5000, 5001)] == [5000, 0]


def test_no_pairs_give_no_scores():
    empty = np.zeros((0, 2, 2), np.uint64)
    assert len(CpuDevice().scorer(empty, Weights(np.array([1, 1])))(empty, ROW[:0], ROW[:0], 0)) == 0


@pytest.mark.parametrize("row", [-1, 3])
def test_a_row_that_does_not_exist_is_refused(row):
    filters = np.ones((3, 1, 2), np.uint64)
    score = CpuDevice().scorer(filters, Weights(np.array([1])))
    with pytest.raises(IndexError):
        score(filters, ROW, ROW + row, 0)


def test_filters_of_different_shapes_are_refused():
    filters = np.ones((3, 2, 2), np.uint64)
    with pytest.raises(ValueError, match="one weight for each part"):
        CpuDevice().scorer(filters, Weights(np.array([1])))
    with pytest.raises(ValueError, match="same shape"):
        CpuDevice().scorer(filters, Weights(np.array([1, 1])))(filters[:, :1], ROW, ROW, 0)


@pytest.mark.parametrize(
    ("weights", "swap"), [([60_000, 50_000], None), ([1, -1], None), ([1, 1], (1, 1)), ([1, 1], (0, 2))]
)
def test_weights_that_kernels_cannot_take_are_refused(weights, swap):
    with pytest.raises(ValueError):
        Weights(np.array(weights), 0, swap)
