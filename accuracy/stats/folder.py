"""A session on a run's folder, for `pareia sample` and `pareia assess`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from accuracy.stats.crossfit import cross_fitted
from accuracy.stats.frame import Frame, Indices, build_frame
from accuracy.stats.sampling import Design, pairs_to_label
from accuracy.stats.session import Session, begin
from accuracy.stats.storage import load_design, save_design
from linkage.pipeline.decide.labels import BLANK, MATCH, NON_MATCH, LabelledPairs, read_pairs, refuse_rivals
from linkage.pipeline.errors import InputError
from linkage.pipeline.export.write import write_file
from linkage.pipeline.model.retrain import retrain
from linkage.pipeline.read import open_table
from linkage.pipeline.shared.outsiders import known_records
from linkage.pipeline.shared.results import Labels
from linkage.pipeline.shared.stored import StoredRun
from linkage.pipeline.spec import SIDES
from linkage.pipeline.store.outputs import applied_labels, row_columns


def open_session(run: StoredRun, label_files: list[Path]) -> Session:
    """The links as the folder has them. Labels in `label_files` judge those links and change none."""
    applied = applied_labels(run) or Labels.none()
    retrained = retrain(run, applied)
    frame = build_frame(run, run.cutoffs, applied, retrained, cross_fitted(run, applied, retrained))
    labels = LabelledPairs(applied.row_a, applied.row_b, np.where(applied.match, MATCH, NON_MATCH))
    for path in label_files:
        labels = _updated(run, labels, path)
    held = {side: known_records(run, side) for side in SIDES}
    refuse_rivals(labels.settled(), replace(run.spec, one_to_one=False), held)
    return begin(frame, load_design(frame)).labelled(labels)


def _updated(run: StoredRun, labels: LabelledPairs, path: Path) -> LabelledPairs:
    """A later file's label replaces an earlier one on the same pair."""
    newer = read_pairs(run, path)
    newer = newer.take(np.flatnonzero(newer.label != BLANK))
    index = run.candidates.find(newer.row_a, newer.row_b)
    if len(index) and (index < 0).all():
        raise InputError(
            "No labelled pair of %(file)s is a candidate of this run. Check that id_a and id_b are not "
            "swapped, and that the file belongs to this run.",
            file=path.name,
        )
    kept = ~np.isin(run.candidates.find(labels.row_a, labels.row_b), index)
    return LabelledPairs.join([labels.take(np.flatnonzero(kept)), newer])


def label_sheet(run: StoredRun, pairs: Indices) -> pa.Table:
    """The pairs with each field side by side and an empty label. It shows no score or stratum."""
    rows = {"a": run.candidates.row_a[pairs], "b": run.candidates.row_b[pairs]}
    records = {side: run.records(side, rows[side]) for side in SIDES}
    fields = [name for name in records["b"].column_names if name not in ("row", "id")]
    columns = {f"{name}_{side}": records[side][name] for name in ("id", *fields) for side in SIDES}
    columns["label"] = pa.repeat("", len(pairs))
    return pa.table(columns | row_columns(run, rows["a"], rows["b"]))


def write_round(frame: Frame, design: Design, path: Path) -> int:
    """Write the last round's pairs, then record the round. Returns how many pairs there are."""
    sheet = label_sheet(frame.run, pairs_to_label(frame, design, design.rounds[-1]))
    _refuse_to_overwrite(path, sheet.column_names)
    write_file(path, sheet.schema, sheet.to_batches())
    save_design(frame.run, design)
    return len(sheet)


def _refuse_to_overwrite(path: Path, columns: list[str]) -> None:
    """Only a sheet that nobody has filled in may be replaced."""
    if not path.is_file() or not path.stat().st_size:
        return
    table = open_table(path)
    if "label" in table.columns and any(any(b["label"].to_pylist()) for b in table.batches(["label"])):
        raise InputError("%(file)s already holds labels. Choose another name for this round.", file=path.name)
    if table.columns != columns:
        raise InputError("%(file)s exists already. Choose another name.", file=path.name)
