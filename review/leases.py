"""Hands pairs to people for a limited time, and never to more people than a pair still needs."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.contrib.auth.models import User
from django.db.models import Exists, F, Func, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from review import batches
from review.models import Lease, Policy, Queue, State, Task, Vote
from review.pairs import locked

HAND = 3  # the pair on the screen, and two loaded behind it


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
    def leases(self) -> QuerySet[Lease]:
        return Lease.objects.filter(user=self.user, adjudicating=self.adjudicating)

    @property
    def tasks(self) -> QuerySet[Task]:
        """Those that await this kind of desk, the next first."""
        state = State.DISPUTED if self.adjudicating else State.OPEN
        return Task.objects.filter(queue=self.queue, state=state).order_by("-calibration", "position")

    def expiry(self) -> datetime:
        return timezone.now() + timedelta(minutes=self.policy.lease_minutes)


def deal(desk: Desk) -> list[Task]:
    """Renew the person's leases and top them up to a full hand."""
    hand = _top_up(desk)
    if len(hand) < HAND and not desk.adjudicating:
        batches.refill(desk.queue)
        hand = _top_up(desk)
    return hand


def _top_up(desk: Desk) -> list[Task]:
    with locked(desk.queue.files):
        now = timezone.now()
        # Two steps, so that the database starts from the few leases and not from the many tasks.
        held = list(desk.leases.filter(expires__gt=now).values_list("pair_id", flat=True))
        hand = list(desk.tasks.filter(pair__in=held).select_related("pair"))
        if len(hand) < HAND:
            hand += _free(desk, now).exclude(pair__in=held).select_related("pair")[: HAND - len(hand)]
        terms = {"user": desk.user, "adjudicating": desk.adjudicating, "desk": desk.token}
        Lease.objects.bulk_create(
            [Lease(pair=task.pair, expires=desk.expiry(), **terms) for task in hand],
            update_conflicts=True,
            unique_fields=["pair", "user", "adjudicating"],
            update_fields=["expires", "desk"],
        )
    return hand


def _free(desk: Desk, now: datetime) -> QuerySet[Task]:
    pair = OuterRef("pair_id")
    holders = Lease.objects.filter(pair=pair, adjudicating=desk.adjudicating, expires__gt=now)
    tasks = desk.tasks.exclude(Exists(desk.leases.filter(pair=pair, skipped=True)))
    if desk.adjudicating:
        return tasks.exclude(Exists(holders))
    voted = Vote.objects.filter(pair=pair, user=desk.user, kind=desk.kind, current=True)
    holding = Subquery(holders.values(count=Func("pk", function="COUNT")))
    return tasks.filter(~Exists(voted) & Q(pair__wanted__gt=F("pair__reviews") + holding))


def lease_of(desk: Desk, pair_id: int) -> Lease | None:
    """Live or expired: a decision that arrives late is still the person's to make."""
    return desk.leases.filter(pair=pair_id, pair__files=desk.queue.files).select_related("pair").first()


def skip(lease: Lease) -> None:
    Lease.objects.filter(pk=lease.pk).update(expires=timezone.now(), skipped=True)


def resume(desk: Desk, lease: Lease) -> None:
    Lease.objects.filter(pk=lease.pk).update(expires=desk.expiry(), skipped=False)


def skipped(desk: Desk) -> QuerySet[Lease]:
    return desk.leases.filter(skipped=True, pair__in=desk.tasks.values("pair"))


def unskip(desk: Desk) -> None:
    skipped(desk).update(skipped=False)


def release(desk: Desk) -> None:
    """On leaving the page. After a reload the new page holds the leases, so they are left alone."""
    now = timezone.now()
    desk.leases.filter(desk=desk.token, expires__gt=now).update(expires=now)
