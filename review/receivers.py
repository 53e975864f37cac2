"""Connects this app to `linkage`, which may not import it."""

from typing import Any

from django.dispatch import receiver

from linkage.models import Run
from linkage.services import outcome, people
from linkage.signals import cutoffs_changed, regrouped, run_finished
from review.desk import context
from review.queue import batches
from review.verdicts import conflicts, labels, tally
from review.verdicts.places import queue_of

outcome.provide_reviews(outcome.Provider(lambda run: labels.verdicts_of(run).reviewed(), labels.stamp))


@receiver(run_finished)
def open_queue(run: Run, **_: Any) -> None:
    queue = queue_of(run)
    tally.inherit(queue.sources)
    kept = batches.refill(queue, afresh=True)[0].standing()
    queue.inherited = {"kept": len(kept), "lapsed": len(conflicts.lapsed(queue))}
    queue.save(update_fields=["inherited"])
    context.request(queue)


@receiver(cutoffs_changed)
def follow_cutoffs(run: Run, **_: Any) -> None:
    batches.refill(queue_of(run), afresh=True)


@receiver(regrouped)
def follow_groups(run: Run, **_: Any) -> None:
    if people.is_large(run):
        batches.refill(queue_of(run), size=0)
