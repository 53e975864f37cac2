"""Connects this app to `linkage`, which may not import it."""

from typing import Any

from django.dispatch import receiver

from linkage import outcome
from linkage.models import Run
from linkage.signals import cutoffs_changed, run_finished
from review import batches, context, labels
from review.pairs import queue_of

outcome.provide_labels(labels.for_decisions)


@receiver(run_finished)
def open_queue(run: Run, **_: Any) -> None:
    batches.restart(run)
    context.request(queue_of(run))


@receiver(cutoffs_changed)
def follow_cutoffs(run: Run, **_: Any) -> None:
    batches.restart(run)
