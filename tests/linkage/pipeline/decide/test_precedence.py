from itertools import combinations

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import pareia
from linkage.pipeline.decide.precedence import upheld
from linkage.pipeline.errors import InputError
from linkage.pipeline.shared.results import Labels
from linkage.pipeline.spec import Spec

SPECS = [Spec(), Spec(one_to_one=True), Spec(dedupe=True)]


def consistent(labels, spec):
    matches, apart = labels.take(labels.match), labels.take(~labels.match)
    if not spec.dedupe:
        return all(
            len(set(rows)) == len(rows) for rows in [matches.row_b, matches.row_a][: 1 + spec.one_to_one]
        )
    joined = coo_array((np.ones(len(matches)), (matches.row_a, matches.row_b)), shape=(8, 8))
    group = connected_components(joined, directed=False)[1]
    return not (group[apart.row_a] == group[apart.row_b]).any()


@pytest.mark.parametrize("spec", SPECS)
def test_a_label_is_upheld_exactly_when_it_fits_those_before_it(spec):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        labels = Labels(*rng.permutation(list(combinations(range(8), 2)))[:12].T, rng.random(12) < 0.6)
        kept = []
        for at in range(len(labels)):
            kept += [at] if consistent(labels.take(np.array([*kept, at])), spec) else []
        assert np.flatnonzero(upheld(labels, spec)).tolist() == kept


def test_two_matches_for_one_record_are_refused_unless_they_are_copies(sample_files, tmp_path):
    header, *rows = (sample_files / "a.csv").read_text(encoding="utf-8").splitlines()
    one, other = (row.split(",")[0] for row in rows[:2])
    (a := tmp_path / "a.csv").write_text("\n".join([header, *rows, f"copy{rows[0]}"]), encoding="utf-8")
    record = (sample_files / "b.csv").read_text(encoding="utf-8").splitlines()[1].split(",")[0]

    def link(second):
        (tmp_path / "labels.csv").write_text(
            f"id_a,id_b,label\n{one},{record},match\n{second},{record},match\n"
        )
        return pareia.link(a, sample_files / "b.csv", labels=tmp_path / "labels.csv")

    with pytest.raises(InputError, match=f"record {record} with both {one} and {other}"):
        link(other)
    assert [row["id_a"] for row in link(f"copy{one}").to_dicts() if row["id_b"] == record] == [one]
