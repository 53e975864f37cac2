"""A manager's decisions away from the desk, and the withdrawal of any vote."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.utils.translation import gettext_noop

from linkage import access, audit
from linkage.models import Run
from linkage.pipeline.errors import InputError
from linkage.pipeline.shared.results import Columns
from linkage.services import outcome
from review.models import Pair, Queue, Vote
from review.queue import batches
from review.queue.policies import policy_of
from review.verdicts import FIRM, PASSED, Kind, Label, tally
from review.verdicts.implications import with_implied
from review.verdicts.places import CHUNK, cases_of, locked, newest_vote, queue_of, rows_of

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
    for chunk in _in_chunks(given):
        with locked(queue.sources):
            newest, marks = newest_vote(queue.sources), with_implied(queue, [{r[:2]: r.label} for r in chunk])
            common = {
                "user": user,
                "kind": Kind.OVERRULE,
                "note": note,
                "knew": newest if knew is None else min(knew, newest),
            }
            tally.append(queue, policy, list(zip(_votes(queue, chunk, common), marks, strict=True)))
            for label, action in OVERRULED.items():
                if pairs := [pair for each in marks for pair in each if each[pair] == label]:
                    audit.record(user, run.project, action, pair=audit.pair_names(pairs), run=run.pk)
    batches.recount(queue)


def take_in(user: User, run: Run, given: Sequence[Ruling]) -> None:
    """Labels that were made elsewhere. Their makers knew no verdict, so they replace no firm one."""
    queue, policy = _prepared(user, run, given), policy_of(run.project)
    for chunk in _in_chunks(given):
        with locked(queue.sources):
            votes = _votes(queue, chunk, {"user": user, "kind": Kind.IMPORT})
            tally.append(
                queue, policy, [(vote, {r[:2]: r.label}) for vote, r in zip(votes, chunk, strict=True)]
            )
    action = gettext_noop("Imported %(count)s labels into run %(run)s")
    audit.record(user, run.project, action, count=len(given), run=run.pk)
    batches.recount(queue)


def _in_chunks(given: Sequence[Ruling]) -> list[Sequence[Ruling]]:
    return [given[start : start + CHUNK] for start in range(0, len(given), CHUNK)]


def _votes(queue: Queue, given: Sequence[Ruling], common: dict[str, Any]) -> list[Vote]:
    cases = cases_of(queue, [ruling.row_b for ruling in given])
    return [Vote(case=case, answer=ruling.label, **common) for ruling, case in zip(given, cases, strict=True)]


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


def withdraw(user: User, queue: Queue, vote: Vote, token: UUID | None = None) -> None:
    """What stands afterwards is what would have stood without it. Only its maker can withdraw a vote."""
    access.require(user, queue.run.project, access.REVIEWERS if vote.kind == Kind.REVIEW else access.MANAGERS)
    if vote.user_id != user.pk or vote.sources.project_id != queue.run.project_id:
        raise PermissionDenied
    with locked(queue.sources):
        if Vote.objects.filter(pk=vote.pk, withdrawal=None).exclude(answer="").exists():
            tally.withdraw(queue, vote, Vote(user=user, token=token))
            pairs = rows_of(queue, Pair.objects.filter(marks__vote=vote, marks__label__gt=PASSED))
            action = gettext_noop("Withdrew their decision on pair %(pair)s of run %(run)s")
            audit.record(user, queue.run.project, action, pair=audit.pair_names(pairs), run=queue.run_id)
