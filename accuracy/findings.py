"""Keeps a run's stored figures up to date. Pages read them; only jobs work them out."""

import json
from dataclasses import dataclass
from enum import IntEnum

from accuracy.models import Finding, Truth
from accuracy.plans import plan_of
from linkage import jobs
from linkage.jobs import queues
from linkage.models import Job, Run
from linkage.services import outcome
from linkage.services.quality import MANY_RECORDS

FORMAT_VERSION = 3
REFRESH = "assess"


class Depth(IntEnum):
    """How much a page needs. Each includes those before it."""

    ACCURACY = 0
    BIAS = 1
    REPORT = 2


@dataclass(frozen=True)
class Shown:
    """What is stored for a run. Any finding may be absent, or older than the labels."""

    stale: bool
    labels: Finding | None = None
    truth: Finding | None = None
    bias: Finding | None = None
    quality: Finding | None = None

    @property
    def exact(self) -> Finding | None:
        return self.truth if self.truth and "problem" not in self.truth.content else None

    @property
    def best(self) -> Finding | None:
        return self.exact or self.labels


def truth_of(run: Run) -> Truth | None:
    return Truth.objects.filter(**Truth.scope(run)).order_by("pk").last()


def stamps(run: Run, depth: Depth) -> dict[str, str]:
    """For each kind of finding that is needed, a text that changes when it must be made again."""
    plan, truth = plan_of(run), truth_of(run)
    state = [*outcome.stamp(run), run.rounds.count(), truth and truth.pk]
    inputs = {Finding.Kind.LABELS: [*state, plan.ppv, plan.missed, plan.hours]}
    if truth:
        inputs[Finding.Kind.TRUTH] = inputs[Finding.Kind.LABELS]
    if depth >= Depth.BIAS:
        inputs[Finding.Kind.BIAS] = [*state, plan.bias_columns]
    if depth >= Depth.REPORT:
        inputs[Finding.Kind.QUALITY] = []
    return {kind: f"{FORMAT_VERSION} {json.dumps(values, default=str)}" for kind, values in inputs.items()}


def stored(run: Run, depth: Depth = Depth.ACCURACY) -> Shown:
    wanted = stamps(run, depth)
    rows = Finding.objects.filter(run=run, kind__in=list(wanted), stamp__startswith=f"{FORMAT_VERSION} ")
    found = {finding.kind: finding for finding in rows}
    return Shown({kind: finding.stamp for kind, finding in found.items()} != wanted, **found)


def ask_refresh(run: Run, depth: Depth) -> Job:
    reads_much = depth == Depth.REPORT and outcome.stored(run).count_a > MANY_RECORDS
    return jobs.enqueue(
        REFRESH, run.pk, run.project, part=depth, queue=queues.LONG if reads_much else queues.SHORT
    )
