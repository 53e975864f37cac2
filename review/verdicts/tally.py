"""Appends votes, and keeps each pair's verdict in line with its marks. Call these with the lock held."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from review.models import Mark, Pair, Policy, Queue, Vote
from review.queue.policies import reviews_wanted
from review.verdicts import Said, sql, verdict
from review.verdicts.places import places_of

Marks = Mapping[tuple[int, int], str]  # a label by (row_a, row_b)


def append(queue: Queue, policy: Policy, votes: Sequence[tuple[Vote, Marks]]) -> None:
    """Each vote is unsaved, and has its case."""
    for vote, _ in votes:
        vote.sources_id, vote.run_id = queue.sources_id, queue.run_id
    sql.save([vote for vote, _ in votes])
    given = [(vote, label) for vote, marks in votes for label in marks.values()]
    places, rows = places_of(queue), np.array([pair for _, marks in votes for pair in marks]).T
    records = [(a, b) for a, b in np.column_stack(places.records(*rows)).tolist()]
    theirs = sql.among({b for _, b in records})
    found = Pair.objects.raw(
        f"SELECT * FROM review_pair WHERE sources_id = %s AND record_b IN {theirs}", [queue.sources_id]
    )
    pairs = {(pair.record_a, pair.record_b): pair for pair in found}
    for (a, b), (vote, _) in zip(records, given, strict=True):
        if (a, b) not in pairs:
            wanted = reviews_wanted(policy, vote.case.record)
            pairs[a, b] = Pair(sources_id=queue.sources_id, record_a=a, record_b=b, wanted=wanted)
    marked = list(zip(records, given, places.editions(*rows).tolist(), strict=True))
    said = _said([pairs[key] for key in records if pairs[key].pk])
    for key, (vote, label), edition in marked:
        said[key].append(Said(vote.pk, vote.user_id, vote.kind, vote.knew, label, edition))
        pairs[key].changed = vote.pk
    _save([pairs[key] for key in dict.fromkeys(records)], said)
    sql.save(
        [
            Mark(vote_id=vote.pk, pair_id=pairs[key].pk, label=label, edition=edition)
            for key, (vote, label), edition in marked
        ]
    )


def withdraw(queue: Queue, vote: Vote, withdrawal: Vote) -> None:
    withdrawal.sources_id, withdrawal.case_id, withdrawal.run_id = vote.sources_id, vote.case_id, queue.run_id
    withdrawal.kind = vote.kind
    withdrawal.save()
    Vote.objects.filter(pk=vote.pk).update(withdrawal=withdrawal)
    pairs = list(Pair.objects.filter(marks__vote=vote))
    for pair in pairs:
        pair.changed = withdrawal.pk
    recount(pairs)


def recount(pairs: Sequence[Pair]) -> None:
    _save(pairs, _said(pairs))


def _said(pairs: Sequence[Pair]) -> dict[tuple[int, int], list[Said]]:
    said, keys = defaultdict(list), {pair.pk: (pair.record_a, pair.record_b) for pair in pairs}
    if keys:
        marks = Mark.objects.filter(pair__in=keys, vote__withdrawal=None).order_by("vote_id")
        columns = "vote", "vote__user", "vote__kind", "vote__knew", "label", "edition"
        for pair, *mark in marks.values_list("pair", *columns):
            said[keys[pair]].append(Said._make(mark))
    return said


def _save(pairs: Sequence[Pair], said: Mapping[tuple[int, int], list[Said]]) -> None:
    for pair in pairs:
        vars(pair).update(vars(verdict(said[pair.record_a, pair.record_b], pair.wanted)))
    sql.save(pairs, unique="sources_id, record_b, record_a")
