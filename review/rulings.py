"""A manager's decisions away from the desk, and the withdrawal of any vote."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

import numpy as np
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.utils.translation import gettext_noop

from linkage import access, audit, outcome
from linkage.models import Run
from linkage.pipeline.errors import InputError
from linkage.pipeline.precedence import upheld
from linkage.pipeline.results import Columns, Labels
from review import batches, labels, tally
from review.models import Pair, Queue, Vote
from review.places import CHUNK, cases_of, locked, newest_vote, places_of, queue_of
from review.policies import policy_of
from review.verdicts import FIRM, OPPOSITE, PASSED, Kind, Label, State

OVERRULED: dict[str, str] = {
    Label.MATCH: gettext_noop("Overruled pair %(pair)s of run %(run)s as a match"),
    Label.NON_MATCH: gettext_noop("Overruled pair %(pair)s of run %(run)s as a non-match"),
}


class Ruling(NamedTuple):
    row_a: int
    row_b: int
    label: str


def overrule(
    user: User, run: Run, given: Sequence[Ruling], *, knew: int | None = None, note: str = ""
) -> None:
    """Each replaces the verdicts up to vote `knew` that it goes against. By default that is all so far."""
    queue, policy = _prepared(user, run, given), policy_of(run.project)
    if any(ruling.label not in FIRM for ruling in given):
        raise InputError("Choose Match or Non-match.")
    for ruling in given:
        with locked(queue.sources):
            marks: tally.Marks = {ruling[:2]: ruling.label}
            marks = {**implied(queue, marks), **marks}
            newest = newest_vote(queue.sources)
            vote = Vote(
                case=cases_of(queue, [ruling.row_b])[0],
                user=user,
                kind=Kind.OVERRULE,
                answer=ruling.label,
                note=note,
            )
            vote.knew = newest if knew is None else min(knew, newest)
            tally.append(queue, policy, [(vote, marks)])
            for pair, label in marks.items():
                if label:
                    audit.record(
                        user, run.project, OVERRULED[label], pair=audit.pair_names([pair]), run=run.pk
                    )
    batches.refill(queue, size=0)


def take_in(user: User, run: Run, given: Sequence[Ruling]) -> None:
    """Labels that were made elsewhere. Their makers knew no verdict, so they replace no firm one."""
    queue, policy = _prepared(user, run, given), policy_of(run.project)
    for start in range(0, len(given), CHUNK):
        chunk = given[start : start + CHUNK]
        with locked(queue.sources):
            votes = [
                (
                    Vote(case=case, user=user, kind=Kind.IMPORT, answer=ruling.label),
                    {ruling[:2]: ruling.label},
                )
                for ruling, case in zip(
                    chunk, cases_of(queue, [ruling.row_b for ruling in chunk]), strict=True
                )
            ]
            tally.append(queue, policy, votes)
    action = gettext_noop("Imported %(count)s labels into run %(run)s")
    audit.record(user, run.project, action, count=len(given), run=run.pk)
    batches.refill(queue, size=0)


def _prepared(user: User, run: Run, given: Sequence[Ruling]) -> Queue:
    access.require(user, run.project, access.MANAGERS)
    stored, (row_a, row_b) = (
        outcome.stored(run),
        np.array([each[:2] for each in given], np.int64).reshape(-1, 2).T,
    )
    within = (row_a >= 0) & (row_a < stored.count_a) & (row_b >= 0) & (row_b < stored.count_b)
    if not within.all() or (stored.spec.dedupe and (row_a == row_b).any()):
        raise InputError("That is not a pair of this run's records.")
    outcome.admit(
        run, Columns(*(stored.candidates.oriented(row_a, row_b) if stored.spec.dedupe else (row_a, row_b)))
    )
    return queue_of(run)


def implied(queue: Queue, marks: tally.Marks) -> dict[tuple[int, int], str]:
    """What follows for other pairs from a manager's marks. They are part of the vote, and go with it."""
    spec, places = outcome.stored(queue.run).spec, places_of(queue)
    firm = {pair: label for pair, label in marks.items() if label in FIRM}
    found: dict[tuple[int, int], str] = {}
    for (row_a, row_b), label in firm.items():
        if label != Label.MATCH:
            continue
        known = labels.about(queue, [row_b])[row_b]
        found |= {(row, row_b): PASSED for row, pair in known.items() if pair.verdict.state == State.DISPUTED}
        if not spec.dedupe:
            # Every rival that anyone has matched, so that no undo can bring one back over the ruling.
            records = dict(zip("ab", map(int, places.records(row_a, row_b)), strict=True))
            shared = [
                Q(**{f"record_{side}": records[side]})
                for side in "ab"
                if spec.one_to_one or side == places.side
            ]
            rivals = Pair.objects.filter(
                shared[0] | shared[-1], sources=queue.sources, marks__label=Label.MATCH
            )
            found |= dict.fromkeys(_rows(queue, rivals.filter(marks__vote__withdrawal=None)), Label.NON_MATCH)
    if spec.dedupe and firm:
        found |= _displaced(queue, firm)
    return {pair: label for pair, label in found.items() if not marks.get(pair)}


def _displaced(queue: Queue, firm: tally.Marks) -> dict[tuple[int, int], str]:
    """Within one file, the verdicts that these marks and the older verdicts together prove wrong."""
    stored, before = outcome.stored(queue.run), labels.verdicts_of(queue.run).standing().firm()
    first = Labels(
        *stored.candidates.oriented(*np.array(list(firm)).T), np.array([*firm.values()]) == Label.MATCH
    )
    others = before.take(~np.isin(before.codes(), first.codes()))
    lost = others.take(~upheld(Labels.join([first, others]), stored.spec)[len(first) :])
    return {
        (a, b): OPPOSITE[Label.MATCH if match else Label.NON_MATCH]
        for a, b, match in zip(*(array.tolist() for array in lost.arrays().values()), strict=True)
    }


def withdraw(user: User, queue: Queue, vote: Vote, token: UUID | None = None) -> None:
    """What stands afterwards is what would have stood without it. Only its maker can withdraw a vote."""
    access.require(user, queue.run.project, access.REVIEWERS if vote.kind == Kind.REVIEW else access.MANAGERS)
    if vote.user_id != user.pk or vote.sources_id != queue.sources_id:
        raise PermissionDenied
    with locked(queue.sources):
        if Vote.objects.filter(pk=vote.pk, withdrawal=None).exclude(answer="").exists():
            tally.withdraw(queue, vote, Vote(user=user, token=token))
            pairs = _rows(queue, Pair.objects.filter(marks__vote=vote, marks__label__gt=PASSED))
            action = gettext_noop("Withdrew their decision on pair %(pair)s of run %(run)s")
            audit.record(user, queue.run.project, action, pair=audit.pair_names(pairs), run=queue.run_id)


def _rows(queue: Queue, pairs: QuerySet[Pair]) -> list[tuple[int, int]]:
    """Of those that the run holds."""
    rows = places_of(queue).rows(
        *np.array(pairs.values_list("record_a", "record_b"), np.int64).reshape(-1, 2).T
    )
    return [(a, b) for a, b in np.column_stack(rows).tolist() if min(a, b) >= 0]
