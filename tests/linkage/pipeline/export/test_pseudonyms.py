import numpy as np
import pyarrow as pa
import pytest

from linkage.pipeline.export import pseudonyms as module
from linkage.pipeline.export.pseudonyms import as_text, pseudonyms, reordered


def test_pseudonyms_are_as_analysts_already_hold_them():
    assert as_text(pseudonyms(np.array([0, 1, 2**40]), b"secret", 7)).to_pylist() == [
        "pe55ace9143e42c10",
        "pa93ed52e73d4826f",
        "pfae09c006befb197",
    ]


def test_they_are_distinct_and_follow_neither_the_rows_nor_another_key_or_source():
    numbers = np.arange(100_000)
    made = [pseudonyms(numbers, *key) for key in ((b"one", 1), (b"one", 2), (b"other", 1))]
    assert len(np.unique(made)) == 3 * len(numbers)
    correlations = np.corrcoef([numbers, *(each.argsort().argsort() for each in made)]) - np.eye(4)
    assert np.abs(correlations).max() < 0.02


@pytest.mark.parametrize("size", [0, 1, 50, 333])
def test_rows_are_reordered_a_pile_at_a_time_and_leave_nothing_behind(size, tmp_path, monkeypatch):
    monkeypatch.setattr(module, "PILE_ROWS", 50)
    order = np.random.default_rng(size).permutation(size)
    batches = pa.table({"text": pa.array(map(str, range(size)), pa.string())}).to_batches(37)
    found = [text for batch in reordered(batches, order, tmp_path) for text in batch["text"].to_pylist()]
    assert found == list(map(str, order))
    assert not list(tmp_path.iterdir())
