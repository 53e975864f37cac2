"""A manager says who is who. That becomes ordinary rulings on pairs, so it binds every run."""

from collections.abc import Collection, Sequence
from itertools import product

import numpy as np
from django.contrib.auth.models import User
from django.utils.translation import gettext_noop

from linkage import access, audit
from linkage.models import Run
from linkage.pipeline.errors import InputError
from linkage.services import outcome, people
from review.models import Queue
from review.verdicts import Label, rulings
from review.verdicts.places import places_of, queue_of
from review.verdicts.rulings import Ruling

MOST_RECORDS = 100  # on one page, and so in one split or merge


def merge(user: User, run: Run, rows: Sequence[int], *, knew: int, note: str = "") -> None:
    """These records are one person's. `knew` is the newest vote that the manager's page reflected."""
    _settle(user, run, [rows], knew, note)
    action = gettext_noop("Ruled that rows %(rows)s of run %(run)s are one person")
    audit.record(user, run.project, action, rows=audit.row_names(rows), run=run.pk)


def split(
    user: User, run: Run, rows: Sequence[int], other: Collection[int], *, knew: int, note: str = ""
) -> None:
    """Of these records, the `other` ones are one person's and the rest another's."""
    parts = [[row for row in rows if (row in other) is side] for side in (False, True)]
    _settle(user, run, parts, knew, note)
    action = gettext_noop("Split rows %(other)s from rows %(rows)s of run %(run)s")
    names = [audit.row_names(part) for part in parts]
    audit.record(user, run.project, action, rows=names[0], other=names[1], run=run.pk)


def decided_since(queue: Queue, rows: Sequence[int], knew: int) -> bool:
    """Whether a later vote concerns two of these records."""
    records = places_of(queue).b.numbers(rows).tolist()
    return queue.sources.pairs.filter(changed__gt=knew, record_a__in=records, record_b__in=records).exists()


def _settle(user: User, run: Run, parts: Sequence[Sequence[int]], knew: int, note: str) -> None:
    """Every pair across two parts is told apart, so that no later record can bridge them."""
    access.require(user, run.project, access.MANAGERS)
    rows, stored = [row for part in parts for row in part], outcome.stored(run)
    if run.superseded:
        raise InputError("The index was changed meanwhile. Look at it again.")
    if not all(parts):
        raise InputError("Tick the records of the other person, and leave this person's unticked.")
    known = stored.spec.dedupe and len(set(rows)) == len(rows) and all(0 <= r < stored.count_b for r in rows)
    if not known or not 2 <= len(rows) <= MOST_RECORDS:
        raise InputError(
            "A split or a merge takes from 2 to %(most)s of this run's records.", most=MOST_RECORDS
        )
    if decided_since(queue_of(run), rows, knew):
        raise InputError("Someone has decided about these records since you opened the page. Look again.")
    given = [(*pair, Label.NON_MATCH) for pair in product(*parts)] if len(parts) > 1 else []
    given += [(part[0], row, Label.MATCH) for part in parts for row in part[1:]]
    row_a, row_b, said = zip(*given, strict=True)
    turned = (each.tolist() for each in stored.candidates.oriented(np.array(row_a), np.array(row_b)))
    rulings.overrule(
        user, run, [Ruling(*each) for each in zip(*turned, said, strict=True)], knew=knew, note=note
    )
    people.ask_regroup(run)
