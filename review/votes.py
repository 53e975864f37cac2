"""Records decisions: a reviewer's or adjudicator's at the desk, and a manager's rulings."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

import numpy as np
from django.contrib.auth.models import User
from django.utils import timezone
from django.utils.translation import gettext_noop
from numpy.typing import ArrayLike

from linkage import audit, outcome
from linkage.models import Run
from review import batches, labels
from review.leases import Desk
from review.models import Label, Lease, Vote
from review.pairs import CHUNK, ensure_pairs, locked, pair_name, queue_of
from review.policies import policy_of
from review.tally import tally

DECIDED = {
    "match": gettext_noop("Labelled pair %(pair)s of run %(run)s a match"),
    "non-match": gettext_noop("Labelled pair %(pair)s of run %(run)s a non-match"),
    "unsure": gettext_noop("Labelled pair %(pair)s of run %(run)s unsure"),
    "": gettext_noop("Withdrew their decision on pair %(pair)s of run %(run)s"),
}
OVERRULED = {
    "match": gettext_noop("Overruled pair %(pair)s of run %(run)s as a match"),
    "non-match": gettext_noop("Overruled pair %(pair)s of run %(run)s as a non-match"),
    "": DECIDED[""],
}


@dataclass(frozen=True)
class Ballot:
    label: str  # blank to undo
    token: UUID | None = None
    rival: int | None = None
    tags: Sequence[str] = ()
    note: str = ""
    seconds: float | None = None


def cast(desk: Desk, lease: Lease, ballot: Ballot) -> None:
    """Replace the person's vote on a pair. An undo also hands the pair back to them."""
    pair = lease.pair
    with locked(desk.queue.files):
        if ballot.token and Vote.objects.filter(token=ballot.token).exists():
            return
        mine = {"pair": pair, "user": desk.user, "kind": desk.kind}
        Vote.objects.filter(current=True, **mine).update(current=False)
        Vote.objects.create(current=bool(ballot.label), **mine, **vars(ballot))
        expires = timezone.now() if ballot.label else desk.expiry()
        Lease.objects.filter(pk=lease.pk).update(expires=expires, skipped=False)
        tally([pair])
        _audit(desk.queue.run, desk.user, DECIDED[ballot.label], pair.row_a, pair.row_b)


def rule(
    run: Run,
    user: User,
    row_a: ArrayLike,
    row_b: ArrayLike,
    answers: ArrayLike,
    *,
    kind: Vote.Kind = Vote.Kind.IMPORT,
    note: str = "",
) -> None:
    """Settle pairs outright, whatever their reviews say. A blank answer withdraws this user's ruling."""
    queue, policy = queue_of(run), policy_of(run.project)
    rows = zip(np.asarray(row_a).tolist(), np.asarray(row_b).tolist(), strict=True)
    rulings = list(dict(zip(rows, np.asarray(answers).tolist(), strict=True)).items())
    for start in range(0, len(rulings), CHUNK):
        chunk = dict(rulings[start : start + CHUNK])
        with locked(queue.files):
            pairs = ensure_pairs(queue.files, policy, list(chunk))
            Vote.objects.filter(pair__in=pairs, user=user, kind=kind, current=True).update(current=False)
            Vote.objects.bulk_create(
                Vote(pair=pair, user=user, kind=kind, label=label, note=note, current=bool(label))
                for pair, label in zip(pairs, chunk.values(), strict=True)
            )
            tally(pairs)
    batches.refill(queue, size=0)


def overrule(run: Run, user: User, row_a: int, row_b: int, label: str, note: str = "") -> None:
    """A match also overrules the accepted pairs that could not stand beside it."""
    rulings = [(row_a, row_b, label)]
    spec = outcome.stored(run).spec
    if label == Label.MATCH and not spec.dedupe:
        settled = labels.settled(run)
        same_a, same_b = settled.row_a == row_a, settled.row_b == row_b
        clashing = (same_a != same_b) & (same_b | spec.one_to_one) & (settled.outcome == Label.MATCH)
        rulings += [
            (settled.row_a[at], settled.row_b[at], Label.NON_MATCH) for at in np.flatnonzero(clashing)
        ]
    rows_a, rows_b, answers = zip(*rulings, strict=True)
    rule(run, user, rows_a, rows_b, [*map(str, answers)], kind=Vote.Kind.OVERRULE, note=note)
    for ruled_a, ruled_b, answer in rulings:
        _audit(run, user, OVERRULED[answer], int(ruled_a), int(ruled_b))


def _audit(run: Run, user: User, action: str, row_a: int, row_b: int) -> None:
    audit.record(user, run.project, action, run=run.pk, pair=pair_name(row_a, row_b))
