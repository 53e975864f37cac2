"""Appends votes, and keeps each pair's verdict in line with its marks. Call these with the lock held."""

from bisect import insort
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from django.db.models import Exists, OuterRef

from review.models import Mark, Pair, Policy, Queue, SourcePair, Vote
from review.queue.policies import reviews_wanted
from review.verdicts import Said, sql, verdict
from review.verdicts.places import CHUNK, locked, places_of
from review.verdicts.sharing import Records, Translator, peers

Marks = Mapping[tuple[int, int], str]  # a label by (row_a, row_b)


_SAID = "vote", "vote__user", "vote__kind", "vote__knew", "label", "edition"


class _Entry(NamedTuple):
    records: Records
    said: Said
    wanted: int  # reviews, should the pair be new


def append(queue: Queue, policy: Policy, votes: Sequence[tuple[Vote, Marks]]) -> None:
    """Each vote is unsaved, and has its case."""
    for vote, _ in votes:
        vote.sources_id, vote.run_id = queue.sources_id, queue.run_id
    sql.save([vote for vote, _ in votes])
    given = [(vote, label) for vote, marks in votes for label in marks.values()]
    places, rows = places_of(queue), np.array([pair for _, marks in votes for pair in marks]).T
    records = [(a, b) for a, b in np.column_stack(places.records(*rows)).tolist()]
    entries = [
        _Entry(
            key,
            Said(vote.pk, vote.user_id, vote.kind, vote.knew, label, edition),
            reviews_wanted(policy, vote.case.record),
        )
        for key, (vote, label), edition in zip(records, given, places.editions(*rows).tolist(), strict=True)
    ]
    _mark(queue.sources, entries)
    for other, there, _ in peers(queue.sources):
        _mark(other, _translated(entries, there))


def inherit(sources: SourcePair) -> None:
    """Take in what its peers' votes said before it existed. It takes the lock itself, briefly."""
    taken = Mark.objects.filter(vote=OuterRef("vote"), pair__sources=sources)
    for other, _, here in peers(sources):
        marks = Mark.objects.filter(~Exists(taken), pair__sources=other, vote__withdrawal=None)
        votes = sorted(set(marks.filter(vote__sources=other).values_list("vote", flat=True)))
        for start in range(0, len(votes), CHUNK):
            with locked(sources):
                found = marks.filter(vote__in=votes[start : start + CHUNK]).order_by("pk")
                rows = found.values_list("pair__record_a", "pair__record_b", "pair__wanted", *_SAID)
                entries = [_Entry((a, b), Said._make(said), wanted) for a, b, wanted, *said in rows]
                _mark(sources, _translated(entries, here))


def _translated(entries: Sequence[_Entry], translate: Translator) -> list[_Entry]:
    return [entry._replace(records=key) for entry in entries if (key := translate(entry.records))]


def _mark(sources: SourcePair, entries: Sequence[_Entry]) -> None:
    if not entries:
        return
    records = list(dict.fromkeys(entry.records for entry in entries))
    theirs = sql.among({b for _, b in records})
    found = Pair.objects.raw(
        f"SELECT * FROM review_pair WHERE sources_id = %s AND record_b IN {theirs}", [sources.pk]
    )
    pairs = {(pair.record_a, pair.record_b): pair for pair in found}
    said = _said([pairs[key] for key in records if key in pairs])
    for (a, b), mark, wanted in entries:
        if (a, b) not in pairs:
            pairs[a, b] = Pair(sources_id=sources.pk, record_a=a, record_b=b, wanted=wanted)
        insort(said[a, b], mark)
        pairs[a, b].changed = max(pairs[a, b].changed, mark.vote)
    _save([pairs[key] for key in records], said)
    sql.save(
        [
            Mark(vote_id=mark.vote, pair_id=pairs[key].pk, label=mark.label, edition=mark.edition)
            for key, mark, _ in entries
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
    for sources in {pair.sources_id for pair in pairs}:
        recount([pair for pair in pairs if pair.sources_id == sources])


def recount(pairs: Sequence[Pair]) -> None:
    """All of one `SourcePair`."""
    _save(pairs, _said(pairs))


def _said(pairs: Sequence[Pair]) -> dict[tuple[int, int], list[Said]]:
    said, keys = defaultdict(list), {pair.pk: (pair.record_a, pair.record_b) for pair in pairs}
    if keys:
        marks = Mark.objects.filter(pair__in=keys, vote__withdrawal=None).order_by("vote_id")
        for pair, *mark in marks.values_list("pair", *_SAID):
            said[keys[pair]].append(Said._make(mark))
    return said


def _save(pairs: Sequence[Pair], said: Mapping[tuple[int, int], list[Said]]) -> None:
    for pair in pairs:
        vars(pair).update(vars(verdict(said[pair.record_a, pair.record_b], pair.wanted)))
    sql.save(pairs, unique="sources_id, record_b, record_a")
