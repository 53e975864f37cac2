"""A finished run as it stands now: its stored candidates under the current cutoffs, labels and model."""

import secrets
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np
from django.db import transaction

from linkage import jobs
from linkage.models import Job, Run
from linkage.pipeline.decide import decide
from linkage.pipeline.results import Decisions, Labels
from linkage.pipeline.spec import Cutoffs
from linkage.pipeline.store import StoredRun, open_run, write_array
from linkage.signals import cutoffs_changed

ANNOUNCE = "linkage.outcome.announce_cutoffs"

_label_providers: list[Callable[[Run], Labels | None]] = []


def provide_labels(provider: Callable[[Run], Labels | None]) -> None:
    """Called by the review app, which this one may not import."""
    _label_providers[:] = [provider]


@lru_cache(maxsize=8)
def _open(folder: Path) -> StoredRun:
    return open_run(folder)


def stored(run: Run) -> StoredRun:
    return _open(run.folder)


def labels(run: Run) -> Labels | None:
    return _label_providers[0](run) if _label_providers else None


def probability(run: Run) -> np.ndarray | None:
    """Each candidate's probability under the retrained model, or None while the run's own applies."""
    return np.load(run.folder / run.probability_file, mmap_mode="r") if run.probability_file else None


def current(run: Run) -> Decisions:
    return decide(stored(run), run.cutoffs, labels(run), probability(run))


def set_cutoffs(run: Run, cutoffs: Cutoffs, probability: np.ndarray | None = None) -> Job:
    """Re-zone the run. Without `probability` its own first model applies again."""
    run.lower, run.upper, run.probability_file = cutoffs.lower, cutoffs.upper, ""
    if probability is not None:
        # A new name each time: no reader can meet the file until the row that names it is saved.
        run.probability_file = f"probability-{secrets.token_hex(8)}.npy"
        write_array(run.folder / run.probability_file, probability)
    with transaction.atomic():
        run.save(update_fields=["lower", "upper", "probability_file"])
        return jobs.enqueue(ANNOUNCE, run.pk, run.project)


def announce_cutoffs(job: Job) -> None:
    cutoffs_changed.send(Run, run=Run.objects.get(pk=job.subject_id))
