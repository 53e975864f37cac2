from collections import Counter

import numpy as np
import pytest

from linkage.pipeline.resolve.people import CHANGES, NEW, People


def clusters(rng, size):
    label = rng.integers(size // 2, size=size)
    return np.array([np.argmax(label == each) for each in label])


@pytest.mark.parametrize("seed", range(20))
def test_ids_follow_the_plain_rules_through_any_updates(seed):
    rng, people, ever = np.random.default_rng(seed), People(np.empty(0, np.int64)), set()
    for update in range(1, 6):
        size = len(people.person) + 8
        rows = np.where(rng.random(size - 8) < 0.2, -1, rng.permutation(size)[: size - 8])
        before, groups = people.moved(rows, size), clusters(rng, size)
        people = before.carried(groups)
        assert (
            len(set(zip(groups, people.person, strict=True))) == len(set(groups)) == len(set(people.person))
        )

        heirs = {}
        for old in set(before.person) - {NEW}:
            parts = Counter(groups[before.person == old])
            heirs[old] = min(parts, key=lambda group: (-parts[group], group))
        for group in set(groups):
            claims = [old for old, heir in heirs.items() if heir == group]
            assert people.person[group] == min(claims) if claims else people.person[group] not in ever
        ever |= set(people.person)
        expected = {
            (old, new, "merge" if heirs[old] == group else "split")
            for old, new, group in zip(before.person, people.person, groups, strict=True)
            if old not in (NEW, new)
        }
        logged = [(old, new, CHANGES[change]) for at, old, new, change in people.changes if at == update]
        assert sorted(logged) == sorted(expected)


def test_no_two_people_share_an_id():
    ids = People(np.empty(0, np.int64)).ids(np.arange(200_000)).to_pylist()
    assert len(set(ids)) == len(ids)
    assert all(len(id_) == 14 and id_[0] == "P" and id_.isalnum() for id_ in ids[:1000])
