"""How much of a run's review is done."""

from dataclasses import dataclass

from django.db.models import Count, F, Sum

from review.models import Policy, Queue, State
from review.policies import mean_reviews


@dataclass(frozen=True)
class Progress:
    settled: int  # in any run of the same files
    dubious: int
    calibration: int
    disputed: int

    @property
    def left(self) -> int:
        return self.dubious + self.calibration

    @property
    def total(self) -> int:
        return self.settled + self.left + self.disputed


def progress_of(queue: Queue) -> Progress:
    unfinished = queue.tasks.filter(state__in=[State.OPEN, State.DISPUTED])
    counts = {
        (state, calibration): count
        for state, calibration, count in unfinished.values_list("state", "calibration").annotate(
            Count("state")
        )
    }
    return Progress(
        settled=queue.files.pairs.filter(state=State.SETTLED).count(),
        dubious=counts.get((State.OPEN, False), 0) + queue.backlog,
        calibration=counts.get((State.OPEN, True), 0),
        disputed=sum(count for (state, _), count in counts.items() if state == State.DISPUTED),
    )


def reviews_left(queue: Queue, policy: Policy) -> int:
    owed = queue.tasks.filter(state=State.OPEN).aggregate(sum=Sum(F("pair__wanted") - F("pair__reviews")))
    return int((owed["sum"] or 0) + round(queue.backlog * mean_reviews(policy)))
