"""The jobs that read a run: drawing, applying, checking a truth file, and working out the figures."""

import shutil
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np
from django.conf import settings
from django.db import transaction
from django.utils.translation import gettext_noop

from accuracy import changes, findings, versions
from accuracy.descriptions import describe_bias, describe_quality
from accuracy.findings import Depth
from accuracy.models import Finding, Round, Truth
from accuracy.plans import plan_of, seconds_per_pair
from accuracy.stats.assessment import assess
from accuracy.stats.cutoffs import Targets
from accuracy.stats.frame import build_frame
from accuracy.stats.sampling import pairs_to_label
from accuracy.stats.session import Session, begin
from accuracy.stats.storage import load_design, save_design
from linkage import audit, jobs
from linkage.models import Job, Run
from linkage.pipeline.decide.labels import MATCH, NON_MATCH, UNSURE, LabelledPairs, read_pairs
from linkage.pipeline.errors import InputError
from linkage.pipeline.shared.durable import verified
from linkage.pipeline.spec import Cutoffs
from linkage.services import outcome
from review.queue import batches
from review.verdicts import Label, labels


def change(job: Job) -> None:
    run = Run.objects.get(pk=job.subject_id)
    actions: dict[str, Callable[..., None]] = {"draw": _draw, "apply": _apply, "truth": _add_truth}
    actions[job.details["action"]](job, run, **job.details["request"])
    refresh(job)


def refresh(job: Job) -> None:
    jobs.report(job, gettext_noop("Working out the figures"), 0.6)
    update_findings(Run.objects.get(pk=job.subject_id), Depth(job.part))


def session_of(run: Run) -> Session:
    stored, settled = outcome.stored(run), labels.verdicts_of(run).standing()
    frame = build_frame(stored, run.cutoffs, settled.firm(), outcome.probability(run), versions.held_out(run))
    # A job that was killed may have saved a round that it never queued.
    design = load_design(frame)
    rounds = run.rounds.count()
    code = np.select(
        [settled.label == Label.MATCH, settled.label == Label.NON_MATCH], [MATCH, NON_MATCH], UNSURE
    )
    session = begin(frame, design.up_to(rounds) if design and rounds else None)
    return session.labelled(LabelledPairs(settled.row_a, settled.row_b, code), settled.split)


def update_findings(run: Run, depth: Depth = Depth.ACCURACY) -> None:
    # Stamped first: a label that arrives during the work leaves the figures marked as stale.
    wanted, kept = findings.stamps(run, depth), Finding.objects.filter(run=run).values_list("kind", "stamp")
    due = dict(wanted.items() - set(kept))
    if not due:
        return
    plan, seconds, session = plan_of(run), seconds_per_pair(run), session_of(run)
    targets = Targets(plan.ppv, plan.missed, None if plan.hours is None else int(3600 * plan.hours / seconds))
    made = {}
    if Finding.Kind.LABELS in due:
        made[Finding.Kind.LABELS] = assess(session, targets)
    if Finding.Kind.TRUTH in wanted and (truth := findings.truth_of(run)):
        try:
            session = session.with_truth(read_pairs(session.frame.run, verified(truth.file), truth=True))
            made[Finding.Kind.TRUTH] = assess(session, targets)
        except InputError as error:  # It suited another run of these files, which had other id columns.
            made[Finding.Kind.TRUTH] = {"problem": asdict(error.message)}, {}
    if Finding.Kind.BIAS in due:
        made[Finding.Kind.BIAS] = describe_bias(run, session, plan.bias_columns), {}
    if Finding.Kind.QUALITY in due:
        made[Finding.Kind.QUALITY] = describe_quality(run), {}
    with transaction.atomic():
        for kind, (content, series) in made.items():
            values = {
                "stamp": wanted[kind],
                "content": content | {"seconds_per_pair": seconds},
                "series": series,
            }
            Finding.objects.update_or_create(run=run, kind=kind, defaults=values)


def _draw(job: Job, run: Run, number: int, size: int, seed: int) -> None:
    if run.rounds.filter(number=number).exists():
        return
    jobs.report(job, gettext_noop("Drawing the sample"), 0.1)
    session = session_of(run)
    design, stored = session.draw(size, seed), session.frame.run
    pairs = pairs_to_label(session.frame, design, design.rounds[-1])
    save_design(stored, design)
    batches.add_calibration(run, stored.candidates.row_a[pairs], stored.candidates.row_b[pairs])
    with transaction.atomic():
        Round.objects.create(run=run, number=number, seed=seed, pairs=len(pairs), user=job.user)
        action = gettext_noop("Drew round %(round)s of run %(run)s: %(pairs)s pairs")
        audit.record(job.user, run.project, action, round=number, run=run.pk, pairs=len(pairs))


def _apply(job: Job, run: Run, lower: int, upper: int, **version: Any) -> None:
    jobs.report(job, gettext_noop("Applying the cutoffs"), 0.1)
    versions.apply(job.user, run, Cutoffs(lower, upper), **version)


def _add_truth(job: Job, run: Run, path: str) -> None:
    if Truth.objects.filter(path=path).exists():
        return
    jobs.report(job, gettext_noop("Reading the truth file"), 0.1)
    try:
        session = session_of(run)
        session.with_truth(read_pairs(session.frame.run, verified(settings.HOME / path), truth=True))
    except InputError:
        shutil.rmtree((settings.HOME / path).parent)
        raise
    with transaction.atomic():
        changes.forget_truth(run)
        Truth.objects.create(**Truth.scope(run), path=path, user=job.user)
        audit.record(job.user, run.project, gettext_noop("Added a truth file to run %(run)s"), run=run.pk)
