import csv
from collections import Counter

import pytest

from linkage.pipeline.synthetic import write_people


def read(folder, name):
    with (folder / f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def true_pairs(folder):
    a, b = ({row.pop("id"): row for row in read(folder, name)} for name in "ab")
    return [(a[link["id_a"]], b[link["id_b"]]) for link in read(folder, "truth")]


def test_the_seed_fixes_the_files(tmp_path):
    for name, seed in (("first", 3), ("again", 3), ("other", 4)):
        write_people(tmp_path / name, 200, 100, seed=seed)
    assert read(tmp_path / "first", "b") == read(tmp_path / "again", "b") != read(tmp_path / "other", "b")


@pytest.mark.parametrize(("count_a", "count_b", "overlap"), [(500, 200, 0.6), (5, 40, 1), (1, 1, 0)])
def test_without_noise_true_pairs_are_identical(tmp_path, count_a, count_b, overlap):
    write_people(tmp_path, count_a, count_b, overlap=overlap, noise=0)
    pairs = true_pairs(tmp_path)
    assert (len(read(tmp_path, "a")), len(read(tmp_path, "b"))) == (count_a, count_b)
    assert len(pairs) == count_b * overlap
    assert all(a == b for a, b in pairs)


def test_every_field_has_errors_and_most_values_are_right(tmp_path):
    write_people(tmp_path, 3000, 2000)
    pairs = true_pairs(tmp_path)
    for field in pairs[0][0]:
        assert 0 < sum(a[field] != b[field] for a, b in pairs) < 0.6 * len(pairs)


def test_households_hold_twins_and_sons_named_after_fathers(tmp_path):
    write_people(tmp_path, 3000, 0, noise=0)
    people = read(tmp_path, "a")
    births = Counter((person["mother_name"], person["birth_date"]) for person in people)
    names = {person["name"] for person in people}
    assert sum(count > 1 for count in births.values()) > 10
    assert any(f"{name} FILHO" in names for name in names)
