"""How much of a run's review is done. Every page takes its counts from here."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Sum

from linkage.services import people
from review.models import Policy, Queue
from review.queue import batches
from review.queue.policies import mean_reviews
from review.verdicts import State, labels, sql
from review.verdicts.questions import Priority


@dataclass(frozen=True)
class Work:
    """Counts of B records."""

    settled: int  # in any run of the same sources
    left: int  # for reviewers
    disputed: int  # for an adjudicator
    sampled: int  # of both of those
    changed: int  # likewise

    @property
    def total(self) -> int:
        return self.settled + self.left + self.disputed


@dataclass(frozen=True)
class Progress(Work):
    dubious: int  # records that await review; some may be in the sample too
    labels: int  # pairs
    conflicts: int  # pairs


def progress_of(queue: Queue) -> Progress:
    if known := people.lagging(queue.run):
        verdicts, dubious = labels.verdicts_of(queue.run), known.grouping.counts["zones"]["awaiting_review"]
    else:
        verdicts, decisions = batches.refill(queue, size=0)
        dubious = int(decisions.awaiting.sum())
    pairs = {"labels": len(verdicts.standing()), "conflicts": int(verdicts.in_conflict.sum())}
    return Progress(**vars(work_of(queue)), dubious=dubious, **pairs)


def work_of(queue: Queue) -> Work:
    """Quick enough to follow each decision. Records that have no task are as last counted by a refill."""
    states: Counter[str] = Counter()
    priorities: Counter[int] = Counter()
    query = "SELECT state, priority, COUNT(*) FROM review_task WHERE queue_id = %(id)s GROUP BY 1, 2"
    for state, priority, count in sql.rows(query, id=queue.pk):
        states[state] += count
        priorities[priority] += count
    return Work(
        settled=states[State.SETTLED] + queue.settled_unqueued,
        left=states[State.OPEN] + queue.backlog,
        disputed=states[State.DISPUTED],
        sampled=priorities[Priority.SAMPLE],
        changed=priorities[Priority.CHANGED],
    )


def reviews_left(queue: Queue, policy: Policy) -> int:
    owed = queue.tasks.filter(state=State.OPEN).aggregate(sum=Sum("owed"))
    return int((owed["sum"] or 0) + round(queue.backlog * mean_reviews(policy)))
