"""Contradictions that a manager must settle, and verdicts that a newer file has left without a record."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef

from linkage import access
from linkage.models import Run
from linkage.services.sources import REASSIGNED
from review.models import Mark, Queue
from review.verdicts import OPPOSITE, Kind, Label, labels, rulings
from review.verdicts.labels import Verdicts
from review.verdicts.places import CHUNK, places_of
from review.verdicts.rulings import Ruling


@dataclass(frozen=True)
class Lapsed:
    pair: int
    reassigned: bool  # An id now belongs to someone else; otherwise a record has left its file.


def conflicts_of(run: Run) -> Verdicts:
    verdicts = labels.verdicts_of(run)
    return verdicts.take(verdicts.in_conflict)


def beside(verdicts: Verdicts, run: Run, row_a: int, row_b: int) -> Verdicts:
    """The verdicts in force that could stand in a pair's way."""
    standing, spec = verdicts.standing(), run.asked
    if spec.dedupe:
        return standing.take(
            np.isin(standing.row_a, [row_a, row_b]) | np.isin(standing.row_b, [row_a, row_b])
        )
    shares_one = (standing.row_b == row_b) | (standing.row_a == row_a) & spec.one_to_one
    return standing.take(shares_one & (standing.label == Label.MATCH))


def as_they_stand(conflicts: Verdicts) -> list[Ruling]:
    """The rulings that would end these conflicts and change no link."""
    columns = (
        array.tolist() for array in (conflicts.row_a, conflicts.row_b, conflicts.label, conflicts.upheld)
    )
    return [
        Ruling(a, b, label if upheld else OPPOSITE[label])
        for a, b, label, upheld in zip(*columns, strict=True)
    ]


def imported_against(conflicts: Verdicts) -> set[tuple[int, str]]:
    """(pair, label) of the imported labels that these conflicts hold back."""
    pairs, stands = conflicts.pair.tolist(), as_they_stand(conflicts)
    overruled = Mark.objects.filter(
        pair=OuterRef("pair"),
        vote__knew__gte=OuterRef("vote"),
        vote__withdrawal=None,
        vote__kind__in=[Kind.OVERRULE, Kind.ADJUDICATION],
    )
    marks = Mark.objects.filter(~Exists(overruled), vote__kind=Kind.IMPORT, vote__withdrawal=None)
    found = {
        mark
        for start in range(0, len(pairs), CHUNK)
        for mark in marks.filter(pair__in=pairs[start : start + CHUNK]).values_list("pair", "label")
    }
    return found & {(pair, OPPOSITE[ruling.label]) for pair, ruling in zip(pairs, stands, strict=True)}


def settle_imported(user: User, run: Run, *, accept: bool, knew: int) -> int:
    """Settle every conflict that an import raised up to vote `knew`, for the file or against it."""
    access.require(user, run.project, access.MANAGERS)
    conflicts = conflicts_of(run)
    imported = dict(imported_against(conflicts))
    newer = set(
        Mark.objects.filter(vote__gt=knew, vote__sources__project=run.project).values_list("pair", flat=True)
    )
    given = [
        ruling._replace(label=imported[pair]) if accept else ruling
        for pair, ruling in zip(conflicts.pair.tolist(), as_they_stand(conflicts), strict=True)
        if pair in imported and pair not in newer
    ]
    rulings.overrule(user, run, given, knew=knew)
    return len(given)


def lapsed(queue: Queue) -> Sequence[Lapsed]:
    """Verdicts on records that an earlier version of a file held, and that the run's version does not."""
    places = places_of(queue)
    table = np.array(
        labels.labelled(queue).order_by("pk").values_list("pk", "record_a", "record_b"), np.int64
    )
    pairs, *records = table.reshape(-1, 3).T
    a, b = records[::-1] if places.turned else records
    rows = np.array([places.a.rows(a), places.b.rows(b)])
    gone = (rows < 0).any(axis=0) & places.a.had(a) & places.b.had(b)
    return [
        Lapsed(*each)
        for each in zip(pairs[gone].tolist(), (rows == REASSIGNED).any(axis=0)[gone].tolist(), strict=True)
    ]
