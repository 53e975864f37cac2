"""Hands pairs to people for a limited time, and never to more people than a pair still needs."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from review.models import Lease, Pair, Policy, Queue, State, Vote
from review.pairs import locked

HAND = 3  # the pair on the screen, and two loaded behind it
RESERVE = 40  # tasks still free when the next batch is added

# These follow every decision, with the lock held. The ORM would take several times longer to build
# them than the database takes to run them.
_WAITING = """
    SELECT pair.*, task.calibration, task.position
    FROM review_task task JOIN review_pair pair ON pair.id = task.pair_id
    WHERE task.queue_id = %(queue)s AND task.state = %(state)s
"""
_HELD = f"""{_WAITING}
    AND task.pair_id IN (
        SELECT pair_id FROM review_lease
        WHERE user_id = %(user)s AND adjudicating = %(adjudicating)s AND expires > %(now)s)
    ORDER BY NOT task.calibration, task.position  -- not the index's order, so that the leases lead the search
"""
_FREE = f"""{_WAITING}
    AND NOT EXISTS (
        SELECT 1 FROM review_lease
        WHERE pair_id = pair.id AND user_id = %(user)s AND adjudicating = %(adjudicating)s
        AND (skipped OR expires > %(now)s))
    AND (%(adjudicating)s OR NOT EXISTS (
        SELECT 1 FROM review_vote
        WHERE pair_id = pair.id AND user_id = %(user)s AND kind = 'review' AND "current"))
    AND CASE WHEN %(adjudicating)s THEN 1 ELSE pair.wanted - pair.reviews END > (
        SELECT COUNT(*) FROM review_lease
        WHERE pair_id = pair.id AND adjudicating = %(adjudicating)s AND expires > %(now)s)
    ORDER BY task.calibration DESC, task.position LIMIT %(count)s
"""
_HOLD = """
    INSERT INTO review_lease (pair_id, user_id, adjudicating, expires, skipped, desk)
    VALUES (%(pair)s, %(user)s, %(adjudicating)s, %(expires)s, FALSE, %(desk)s)
    ON CONFLICT (pair_id, user_id, adjudicating)
    DO UPDATE SET expires = excluded.expires, desk = excluded.desk
"""


@dataclass(frozen=True)
class Desk:
    """One person at one run's queue, in one page load."""

    queue: Queue
    policy: Policy
    user: User
    adjudicating: bool = False
    token: str = ""

    @property
    def kind(self) -> Vote.Kind:
        return Vote.Kind.ADJUDICATION if self.adjudicating else Vote.Kind.REVIEW

    @property
    def state(self) -> State:
        """Of the pairs that await this kind of desk."""
        return State.DISPUTED if self.adjudicating else State.OPEN

    @property
    def leases(self) -> QuerySet[Lease]:
        return Lease.objects.filter(user=self.user, adjudicating=self.adjudicating)

    def expiry(self) -> datetime:
        return timezone.now() + timedelta(minutes=self.policy.lease_minutes)


def runs_low(desk: Desk, hand: Collection[Pair]) -> bool:
    """Whether to refill the queue. Whoever draws a marked task near its end does so, while others work on."""
    mark = desk.queue.last_position - RESERVE
    marked = bool(desk.queue.backlog) and any(vars(pair)["position"] == mark for pair in hand)
    return not desk.adjudicating and (len(hand) < HAND or marked)


def deal(desk: Desk) -> dict[Pair, bool]:
    """Renew the person's leases and top them up to a full hand. Each pair maps to whether it is blind."""
    as_stored = connection.ops.adapt_datetimefield_value
    terms: dict[str, Any] = {
        "queue": desk.queue.pk,
        "state": desk.state.value,
        "user": desk.user.pk,
        "adjudicating": desk.adjudicating,
        "desk": desk.token,
    }
    with locked(desk.queue.files), connection.cursor() as cursor:
        terms |= {"now": as_stored(timezone.now()), "expires": as_stored(desk.expiry())}
        hand = list(Pair.objects.raw(_HELD, terms))
        if len(hand) < HAND:
            hand += Pair.objects.raw(_FREE, {**terms, "count": HAND - len(hand)})
        for pair in hand:
            cursor.execute(_HOLD, {**terms, "pair": pair.pk})
    return {pair: bool(vars(pair)["calibration"]) for pair in hand}


def lease_of(desk: Desk, pair_id: int) -> Lease | None:
    """Live or expired: a decision that arrives late is still the person's to make."""
    return desk.leases.filter(pair=pair_id, pair__files=desk.queue.files).select_related("pair").first()


def skip(lease: Lease) -> None:
    Lease.objects.filter(pk=lease.pk).update(expires=timezone.now(), skipped=True)


def resume(desk: Desk, lease: Lease) -> None:
    Lease.objects.filter(pk=lease.pk).update(expires=desk.expiry(), skipped=False)


def skipped(desk: Desk) -> QuerySet[Lease]:
    return desk.leases.filter(skipped=True, pair__tasks__queue=desk.queue, pair__tasks__state=desk.state)


def unskip(desk: Desk) -> None:
    skipped(desk).update(skipped=False)


def release(desk: Desk) -> None:
    """On leaving the page. After a reload the new page holds the leases, so they are left alone."""
    now = timezone.now()
    desk.leases.filter(desk=desk.token, expires__gt=now).update(expires=now)
