"""Hands records to people for a limited time, and never to more people than a record still needs."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone

from linkage import access
from review.models import Case, Lease, Policy, Queue, Task
from review.queue.tasks import catch_up, tasks_of
from review.verdicts import Kind, State, sql
from review.verdicts.places import locked, places_of

HAND = 3  # the record on the screen, and two loaded behind it
RESERVE = 40  # tasks still free when the next batch is added

_WAITING = """
    SELECT * FROM review_task task
    WHERE queue_id = %(queue)s AND state = %(state)s AND answered NOT LIKE %(answered)s
"""
_HELD = f"""{_WAITING}
    AND case_id IN (
        SELECT case_id FROM review_lease
        WHERE user_id = %(user)s AND adjudicating = %(adjudicating)s AND expires > %(now)s)
    ORDER BY priority + 0, position, id  -- not the index's order, so that the leases lead the search
"""
_FREE = f"""{_WAITING}
    AND NOT EXISTS (
        SELECT 1 FROM review_lease
        WHERE case_id = task.case_id AND user_id = %(user)s AND adjudicating = %(adjudicating)s
        AND (skipped OR expires > %(now)s))
    AND owed > (
        SELECT COUNT(*) FROM review_lease
        WHERE case_id = task.case_id AND adjudicating = %(adjudicating)s AND expires > %(now)s)
    ORDER BY priority, position LIMIT %(count)s
"""
_HOLD = """
    INSERT INTO review_lease (case_id, user_id, adjudicating, expires, skipped, desk)
    VALUES (%(case)s, %(user)s, %(adjudicating)s, %(expires)s, FALSE, %(desk)s)
    ON CONFLICT (case_id, user_id, adjudicating)
    DO UPDATE SET expires = excluded.expires, desk = excluded.desk
"""
_CASE = """
    SELECT side, record FROM review_lease JOIN review_case ON review_case.id = case_id
    WHERE case_id = %(case)s AND user_id = %(user)s AND adjudicating = %(adjudicating)s
    AND sources_id = %(sources)s
"""
_END = """
    UPDATE review_lease SET expires = %(expires)s, skipped = %(skipped)s
    WHERE case_id = %(case)s AND user_id = %(user)s AND adjudicating = %(adjudicating)s
"""


@dataclass(frozen=True)
class Desk:
    """One person at one run's queue, for one request. Nobody gets one without the role that it takes."""

    queue: Queue
    policy: Policy
    user: User
    adjudicating: bool = False
    token: str = ""  # of the page load

    def __post_init__(self) -> None:
        roles = access.MANAGERS if self.adjudicating else access.REVIEWERS
        access.require(self.user, self.queue.run.project, roles)

    @property
    def kind(self) -> Kind:
        return Kind.ADJUDICATION if self.adjudicating else Kind.REVIEW

    @property
    def state(self) -> State:
        """Of the tasks that await this kind of desk."""
        return State.DISPUTED if self.adjudicating else State.OPEN

    @property
    def leases(self) -> QuerySet[Lease]:
        return Lease.objects.filter(user=self.user, adjudicating=self.adjudicating)

    @property
    def terms(self) -> dict[str, Any]:
        return {"user": self.user.pk, "adjudicating": self.adjudicating}

    def expiry(self) -> datetime:
        return timezone.now() + timedelta(minutes=self.policy.lease_minutes)


def runs_low(desk: Desk, hand: Collection[Task]) -> bool:
    """Whether to refill the queue. Whoever draws a marked task near its end does so, while others work on."""
    marked = any(task.position == desk.queue.last_position - RESERVE for task in hand)
    return not desk.adjudicating and (len(hand) < HAND or (marked and bool(desk.queue.backlog)))


def deal(desk: Desk) -> list[Task]:
    """Renew the person's leases and top them up to a full hand."""
    terms = desk.terms | {"queue": desk.queue.pk, "state": desk.state.value, "desk": desk.token}
    terms["answered"] = f"% {desk.user.pk} %"
    with locked(desk.queue.sources):
        catch_up(desk.queue, desk.policy)
        terms |= {"now": sql.moment(timezone.now()), "expires": sql.moment(desk.expiry())}
        hand = list(Task.objects.raw(_HELD, terms))
        if len(hand) < HAND:
            hand += Task.objects.raw(_FREE, {**terms, "count": HAND - len(hand)})
        for task in hand:
            sql.rows(_HOLD, **terms, case=task.case_id)
    return hand


def task_of(desk: Desk, case_id: int) -> Task | None:
    """If the case was ever handed to this person: a decision that arrives late is still theirs to make.

    It is unsaved if the case came to them through another run.
    """
    for side, record in sql.rows(_CASE, **desk.terms, case=case_id, sources=desk.queue.sources_id):
        case = Case(pk=case_id, sources_id=desk.queue.sources_id, side=side, record=record)
        if (row_b := places_of(desk.queue).row_of(case)) is not None:
            task = tasks_of(desk.queue, [row_b]).get(row_b) or Task(row_b=row_b)
            task.case = case
            return task
    return None


def let_go(desk: Desk, task: Task, *, skipped: bool = False) -> None:
    sql.rows(_END, **desk.terms, case=task.case_id, expires=sql.moment(timezone.now()), skipped=skipped)


def take_back(desk: Desk, task: Task) -> None:
    sql.rows(_END, **desk.terms, case=task.case_id, expires=sql.moment(desk.expiry()), skipped=False)


def skipped(desk: Desk) -> QuerySet[Lease]:
    return desk.leases.filter(skipped=True, case__tasks__queue=desk.queue, case__tasks__state=desk.state)


def unskip(desk: Desk) -> None:
    skipped(desk).update(skipped=False)


def release(desk: Desk) -> None:
    """On leaving the page. After a reload the new page holds the leases, so they are left alone."""
    now = timezone.now()
    desk.leases.filter(desk=desk.token, expires__gt=now).update(expires=now)
