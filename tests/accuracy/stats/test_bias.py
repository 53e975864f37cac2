import numpy as np
import pyarrow as pa
import pytest

from accuracy.stats.bias import breakdown, by_column, by_value, standardised_differences
from tests.accuracy.stats.invented import run_of, start, truth_of


def texts(values):
    return pa.chunked_array([pa.array(map(str, values), pa.string())])


def test_two_groups_get_the_textbook_standardised_difference():
    each, overall = standardised_differences(np.array([0.6, 0.4, 0]), np.array([0.5, 0.5, 0]))
    expected = 0.1 / np.sqrt((0.24 + 0.25) / 2)
    assert each == pytest.approx([expected, -expected, 0])
    assert overall == pytest.approx(expected, rel=1e-3)


def test_rare_values_are_pooled_and_blanks_kept_apart():
    grouping = by_value(texts(["F"] * 10 + ["M"] * 12 + ["ANA SOUZA"] * 9 + [""] * 3))
    assert grouping.names == ["F", "M"]
    assert np.bincount(grouping.code).tolist() == [10, 12, 9, 3]


def test_a_quantity_is_cut_into_fifths():
    grouping = by_column(texts([*range(100), ""]))
    assert grouping.names == ["< 20", "20 – <40", "40 – <60", "60 – <80", "≥ 80"]
    assert np.bincount(grouping.code).tolist() == [20] * 5 + [0, 1]


def test_an_empty_column_is_all_missing():
    assert by_column(texts([""] * 5)).code.tolist() == [1] * 5


def test_a_group_that_links_worse_shows_in_its_difference_and_its_sensitivity():
    run = run_of([9900] * 50 + [5000] * 50 + [9900] * 90 + [5000] * 10)
    session = start(run).with_truth(truth_of(run, np.ones(200, bool)))
    found = breakdown(session, by_value(texts(["F"] * 100 + ["M"] * 100)))
    women, men = found["groups"]
    assert (women["sensitivity"]["estimate"], men["sensitivity"]["estimate"]) == (0.5, 0.9)
    assert women["difference"] < -1 and found["notable"]
