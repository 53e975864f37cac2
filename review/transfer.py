"""Labels as CSV files: out to a colleague or a data holder, and back."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from django.contrib.auth.models import User
from django.utils.translation import gettext_noop

from linkage import audit, outcome
from linkage.models import Run
from linkage.pipeline.decide import queue_order
from linkage.pipeline.errors import InputError
from linkage.pipeline.labels import BLANK, read_pairs
from linkage.pipeline.results import Array, Columns
from review import labels, votes
from review.models import Label, State
from review.pairs import pair_keys, queue_of

MOST_LABELS = 200_000
MOST_BYTES = 50_000_000
WORDS = np.array(Label.values)  # in the order of the label file's codes


@dataclass(frozen=True)
class Imported:
    changed: int
    unchanged: int
    blank: int
    unknown: int  # pairs that name a record which the run does not hold


def settled_table(run: Run) -> pa.Table:
    """The labels of the records that this run holds."""
    settled = labels.settled(run)
    held = outcome.stored(run).all_records("a")["row"].to_numpy()
    settled = settled.take(np.flatnonzero(np.isin(settled.row_a, held)))
    return _table(run, settled, settled.outcome)


def sample_table(run: Run) -> pa.Table:
    """The calibration pairs that await a label, in their shuffled order."""
    tasks = queue_of(run).tasks.filter(calibration=True).exclude(state=State.SETTLED).order_by("position")
    rows = np.array(tasks.values_list("pair__row_a", "pair__row_b"), np.int64).reshape(-1, 2)
    return _table(run, Columns(*rows.T), np.full(len(rows), ""))


def dubious_table(run: Run) -> pa.Table:
    decisions = outcome.current(run)
    waiting = decisions.take(queue_order(decisions))
    return _table(run, waiting, np.full(len(waiting), ""))


def _table(run: Run, pairs: Columns, label: Array) -> pa.Table:
    stored = outcome.stored(run)
    id_a, id_b = stored.records("a", pairs.row_a, ["id"]), stored.records("b", pairs.row_b, ["id"])
    return pa.table({
        "id_a": id_a["id"], "id_b": id_b["id"], "label": pa.array(label, pa.string()),
        "row_a": pairs.row_a, "row_b": pairs.row_b,
    })  # fmt: skip


def import_labels(user: User, run: Run, path: Path) -> Imported:
    """The whole file is checked before anything is written, and importing it again changes nothing."""
    pairs = read_pairs(outcome.stored(run), path)
    filled = pairs.take(np.flatnonzero(pairs.label != BLANK))
    if len(filled) > MOST_LABELS:
        raise InputError("A file may hold %(most)s labels. Split it.", most=MOST_LABELS)
    if not len(filled):
        raise InputError("The file has no labels. Write match, non-match or unsure in the label column.")
    known = filled.take(np.flatnonzero((filled.row_a >= 0) & (filled.row_b >= 0)))
    if not len(known):
        raise InputError("No pair in the file is in this run. Check that id_a and id_b are not swapped.")
    # Where a pair is listed twice, a firm label beats "unsure".
    by_firmness = known.take(np.argsort(known.label, kind="stable"))
    _, first = np.unique(pair_keys(by_firmness.row_a, by_firmness.row_b), return_index=True)
    distinct, settled = by_firmness.take(first), labels.settled(run)
    keys, words = pair_keys(distinct.row_a, distinct.row_b), WORDS[distinct.label]
    before = pair_keys(settled.row_a, settled.row_b)
    new = np.ones(len(distinct), bool)
    for word in WORDS:
        new &= ~((words == word) & np.isin(keys, before[settled.outcome == word]))
    votes.rule(run, user, distinct.row_a[new], distinct.row_b[new], words[new])
    changed = int(new.sum())
    action = gettext_noop("Imported %(count)s labels into run %(run)s")
    audit.record(user, run.project, action, count=changed, run=run.pk)
    return Imported(changed, len(known) - changed, len(pairs) - len(filled), len(filled) - len(known))
