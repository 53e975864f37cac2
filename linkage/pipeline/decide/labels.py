"""Reads label and truth files, and finds the rows that their ids stand for."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkage.pipeline.decide.precedence import upheld
from linkage.pipeline.encode.spool import Spool
from linkage.pipeline.encode.stack import Stack
from linkage.pipeline.errors import InputError
from linkage.pipeline.read import open_table
from linkage.pipeline.shared.outsiders import known_records
from linkage.pipeline.shared.results import Array, Columns, Labels
from linkage.pipeline.shared.spreadsheets import restored
from linkage.pipeline.shared.stored import StoredRun
from linkage.pipeline.spec import SIDES, Side, Spec

MATCH, NON_MATCH, UNSURE, BLANK = range(4)
_WORDS = ["match", "non-match", "unsure", ""]
Sources = Mapping[str, range]  # of an index: each one's rows


@dataclass(frozen=True)
class LabelledPairs(Columns):
    """A file's pairs in its own order. A row is -1 where no record at hand has that id."""

    label: Array

    def settled(self) -> Labels:
        """Non-matches first, so that within one file no chain of matches undoes one."""
        firm = (self.label <= NON_MATCH) & (self.row_a >= 0) & (self.row_b >= 0)
        kept = self.take(np.flatnonzero(firm)[np.argsort(self.label[firm] == MATCH, kind="stable")])
        return Labels(kept.row_a, kept.row_b, kept.label == MATCH)


def read_pairs(run: StoredRun, path: Path, *, truth: bool = False) -> LabelledPairs:
    """Pairs of a finished run. In a truth file every pair is a match, and needs no `label` column."""
    return find_pairs(run, read_pair_file(path, truth=truth), known_records(run, "a"))


def find_pairs(run: StoredRun, file: pa.Table, records_a: pa.Table) -> LabelledPairs:
    pairs = locate(
        file,
        {"a": records_a, "b": run.all_records("b")},
        run.spec.dedupe,
        run.sources if run.is_index else None,
    )
    if not run.spec.dedupe:
        return pairs
    return LabelledPairs(*run.candidates.oriented(pairs.row_a, pairs.row_b), pairs.label)


def labels_by_row(
    labels: Labels | pa.Table | None,
    spec: Spec,
    files: Sequence[Spool | Stack],
    sources: Sources | None = None,
) -> Labels:
    """A label file's ids are looked up in the whole files, A's and B's."""
    if isinstance(labels, pa.Table):
        ids = with_restored(pa.concat_arrays([labels[f"id_{side}"].combine_chunks() for side in SIDES]))
        records = {
            side: pa.Table.from_batches(b.filter(pc.is_in(b["id"], ids)) for b in file.all_for_store())
            for side, file in zip(SIDES, files, strict=True)
        }
        pairs = locate(labels, records, spec.dedupe, sources)
        if len(unknown := np.flatnonzero((pairs.row_a < 0) | (pairs.row_b < 0))):
            raise InputError(
                "Pair %(number)s of the label file has an id that no record has.", number=int(unknown[0]) + 1
            )
        labels = pairs.settled()
        refuse_rivals(labels, spec, records)
    labels = Labels.none() if labels is None else labels
    return labels.take(labels.row_a != labels.row_b) if spec.dedupe else labels


def refuse_rivals(labels: Labels, spec: Spec, records: dict[Side, pa.Table]) -> None:
    """Two matches for a record that can have one are bad input, unless they name copies of one person."""
    matches = labels.take(labels.match)
    if spec.dedupe or upheld(matches, spec).all():
        return
    rows = {"a": matches.row_a, "b": matches.row_b}
    for own, other in [SIDES[::-1], *[SIDES] * spec.one_to_one]:
        named = records[other].take(pc.index_in(rows[other], records[other]["row"].combine_chunks()))
        partners: dict[int, list[str]] = {}
        for row, partner in zip(rows[own].tolist(), named.drop_columns("row").to_pylist(), strict=True):
            id_, *values = partner.values()
            first_id, *first_values = partners.setdefault(row, [id_, *values])
            if id_ != first_id and not (any(values) and values == first_values):
                raise InputError(
                    "The labels match record %(record)s with both %(one)s and %(other)s. Keep only one.",
                    record=records[own].filter(pc.field("row") == row)["id"][0].as_py(),
                    one=first_id,
                    other=id_,
                )


def read_pair_file(path: Path, *, truth: bool = False) -> pa.Table:
    """`id_a`, `id_b`, `label` as a code, and the rows and sources if the file has them."""
    table = open_table(path)
    needed = ["id_a", "id_b", *([] if truth else ["label"])]
    headers = {re.sub(r"[\W_]+", "_", column.lower()): column for column in reversed(table.columns)}
    if absent := [name for name in needed if name not in headers]:
        raise InputError("%(file)s needs a column named %(column)s.", file=table.name, column=absent[0])
    names = needed + [name for name in ("row_a", "row_b", "source_a", "source_b") if name in headers]
    batches = (batch.rename_columns(names) for batch in table.batches([headers[name] for name in names]))
    pairs = pa.Table.from_batches(batches, pa.schema([(name, pa.string()) for name in names]))
    if truth:
        return pairs.append_column("label", pa.array(np.full(len(pairs), MATCH)))
    words = pc.utf8_lower(pc.utf8_trim_whitespace(pairs["label"]))
    codes = pc.index_in(pc.replace_substring_regex(words, "^non[ _]?match$", "non-match"), pa.array(_WORDS))
    if codes.null_count:
        raise InputError(
            "In %(file)s, the label of pair %(number)s must be match, non-match, unsure or blank.",
            file=table.name,
            number=pc.index(codes.is_null(), True).as_py() + 1,
        )
    return pairs.set_column(2, "label", codes)


def locate(
    file: pa.Table, records: dict[Side, pa.Table], dedupe: bool, sources: Sources | None = None
) -> LabelledPairs:
    """Find a pair file's ids among `records` (row, id), and refuse labels that contradict each other."""
    row_a, row_b = (_rows_by_source(file, side, records[side], sources) for side in SIDES)
    pairs = LabelledPairs(row_a, row_b, file["label"].to_numpy())
    settled = pairs.settled()
    rows = np.column_stack([settled.row_a, settled.row_b])
    votes = np.unique(np.column_stack([np.sort(rows) if dedupe else rows, settled.match]), axis=0)
    if (votes[1:, :2] == votes[:-1, :2]).all(axis=1).any():
        raise InputError("The file labels one pair both match and non-match. Keep one of the two.")
    return pairs


def _rows_by_source(file: pa.Table, side: Side, records: pa.Table, sources: Sources | None) -> Array:
    """Beside a source column, ids and rows are that source's own. Without one, an id must be unique."""
    if not sources or f"source_{side}" not in file.column_names:
        unplaced = [f"row_{side}"] * (len(sources or ()) > 1 and f"row_{side}" in file.column_names)
        return _rows(
            file.drop_columns(unplaced), side, records, "source" if len(sources or ()) > 1 else "row"
        )
    found, rows = np.full(len(file), -1), records["row"].to_numpy()
    for name, own in sources.items():
        named = np.asarray(pc.is_in(file[f"source_{side}"], pa.array([name, f"'{name}"])))
        first, end = np.searchsorted(rows, [own.start, own.stop])
        held = pa.table({"row": rows[first:end] - own.start, "id": records["id"][first:end]})
        ids = pc.if_else(
            named, file[f"id_{side}"], pa.scalar("\0")
        )  # Messages number the whole file's pairs.
        places = _rows(file.set_column(SIDES.index(side), f"id_{side}", ids), side, held)
        found[places >= 0] = places[places >= 0] + own.start
    return found


def _rows(file: pa.Table, side: Side, records: pa.Table, remedy: str = "row") -> Array:
    """By the row column where its record has that id, else by the id alone."""
    ids, found = file[f"id_{side}"].combine_chunks(), np.full(len(file), -1)
    if f"row_{side}" in file.column_names:
        rows = file[f"row_{side}"]
        rows = pc.if_else(pc.match_substring_regex(rows, r"^\d{1,10}$"), rows, "-1").cast(pa.int64())
        there = records["id"].take(pc.index_in(rows, records["row"].combine_chunks()))
        same = pc.equal(_as_spreadsheet(there), _as_spreadsheet(ids)).fill_null(False)
        found = np.where(same, rows, -1)
    records = records.select(["row", "id"]).filter(pc.is_in(records["id"], with_restored(ids)))
    held = records["id"].combine_chunks()
    ids = pc.if_else(pc.is_in(ids, held), ids, restored(ids))
    counts = pc.value_counts(held)
    repeated = pc.is_in(ids, counts.field("values").filter(pc.greater(counts.field("counts"), 1)))
    if len(unclear := np.flatnonzero(np.asarray(repeated) & (found < 0))):
        raise InputError(
            "Several records have the id_%(side)s of pair %(number)s. Add a %(column)s column to "
            "say which is meant.",
            side=side,
            number=int(unclear[0]) + 1,
            column=f"{remedy}_{side}",
        )
    by_id = np.append(records["row"].to_numpy(), -1)[pc.index_in(ids, held).fill_null(-1).to_numpy()]
    return np.where(found >= 0, found, by_id)


def with_restored(ids: pa.Array) -> pa.Array:
    """The ids that these may stand for: a file made for people has an apostrophe before a formula."""
    return pa.concat_arrays([ids, restored(ids)])


def _as_spreadsheet(ids: pa.Array) -> pa.Array:
    """What is left of ids after a spreadsheet has saved them: 007 and 7.00E+00 are both 7."""
    ids = pc.utf8_ltrim(ids, "'")
    numeric = pc.match_substring_regex(ids, r"^\d{1,30}(\.\d+)?([eE]\+?\d\d?)?$")
    return pc.if_else(numeric, pc.if_else(numeric, ids, "0").cast(pa.float64()).cast(pa.string()), ids)
