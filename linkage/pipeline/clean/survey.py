"""What one pass over a file settles before any value is cleaned: date layouts, fillers, how sex is coded."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkage.pipeline.clean.dates import layout_votes, read_dates, settle_layout
from linkage.pipeline.errors import InputError
from linkage.pipeline.read import Table
from linkage.pipeline.shared.results import Array
from linkage.pipeline.shared.spreadsheets import mostly_rounded
from linkage.pipeline.shared.text import fold, hash_texts
from linkage.pipeline.spec import Field, Kind, Side, Spec

SAMPLE_ROWS = 100_000

_SEXES = {
    **dict.fromkeys(["M", "1", "01", "1 0", "MASC", "MASCULINO", "MALE", "MAN", "H", "HOMEM", "HOMBRE"], "M"),
    **dict.fromkeys(["F", "2", "02", "2 0", "3", "3 0", "FEM", "FEMININO", "FEMENINO", "FEMALE", "W"], "F"),
    **dict.fromkeys(["WOMAN", "MULHER", "MUJER"], "F"),
    **dict.fromkeys(["", "I", "U", "0", "0 0", "9", "9 0", "99"], ""),
}


@dataclass(frozen=True)
class Survey:
    """Each mapping is by field name."""

    rows: int = 0
    layouts: dict[str, str] = field(default_factory=dict)
    fillers: dict[str, list[int]] = field(default_factory=dict)  # dates, as YYYYMMDD
    sexes: dict[str, dict[str, str]] = field(default_factory=dict)  # folded value -> M, F or ""


def survey(table: Table, spec: Spec, side: Side) -> Survey:
    surveyor = Surveyor(spec, side, table.name)
    for records in records_of(table, spec, side):
        surveyor.add(records)
    return surveyor.finish()


def records_of(table: Table, spec: Spec, side: Side) -> Iterator[pa.RecordBatch]:
    """A file as the engine holds it: `id` and `key` if the spec names them, then one column a field."""
    named = {"id": spec.id_column(side), "key": spec.key_column(side)}
    sources: dict[str, tuple[str, ...]] = {
        name: (column,) for name, column in named.items() if column is not None
    }
    sources |= {each.name: each.columns(side) for each in spec.fields}
    for batch in table.batches(spec.columns(side)):
        yield pa.record_batch(
            {name: _joined([batch[c] for c in columns]) for name, columns in sources.items()}
        )


def _joined(columns: list[pa.Array]) -> pa.Array:
    if len(columns) == 1:
        return columns[0]
    return pc.ascii_trim_whitespace(pc.binary_join_element_wise(*columns, " "))


class Sample:
    """The records with the lowest hashes: a random sample that does not depend on the order of rows."""

    def __init__(self) -> None:
        self._batches: list[pa.RecordBatch] = []
        self._hashes: list[Array] = []
        self._bound = np.iinfo(np.int64).max

    def add(self, records: pa.RecordBatch, hashes: Array) -> None:
        kept = np.flatnonzero(hashes <= self._bound)
        self._batches.append(records if len(kept) == len(records) else records.take(kept))
        self._hashes.append(hashes[kept])
        if sum(map(len, self._hashes)) > 3 * SAMPLE_ROWS:
            self.records()

    def records(self) -> pa.RecordBatch:
        records, hashes = pa.concat_batches(self._batches), np.concatenate(self._hashes)
        if len(hashes) > SAMPLE_ROWS:
            kept = np.sort(np.argpartition(hashes, SAMPLE_ROWS)[:SAMPLE_ROWS])
            records, hashes = records.take(kept), hashes[kept]
            self._bound = hashes.max()
        self._batches, self._hashes = [records], [hashes]
        return records


class Surveyor:
    """Takes a file's records a batch at a time, in memory that does not grow with the file."""

    def __init__(self, spec: Spec, side: Side, file: str) -> None:
        self.sample = Sample()
        self._spec, self._side, self._file, self._rows = spec, side, file, 0
        self._votes = {f.name: np.zeros(8, np.int64) for f in self._of(Kind.DATE)}

    def add(self, records: pa.RecordBatch) -> None:
        self._rows += len(records)
        # An id and one more column tell rows apart, and are quicker to hash than all of them.
        telling = records.columns[:2] if "id" in records.column_names else records.columns
        self.sample.add(records, hash_texts(telling))
        for name, votes in self._votes.items():
            votes += layout_votes(records[name])

    def finish(self) -> Survey:
        found = Survey(self._rows)
        if not self._rows:
            dates, sexes = ([f.name for f in self._of(kind)] for kind in (Kind.DATE, Kind.SEX))
            return Survey(
                0, dict.fromkeys(dates, "ymd"), {n: [] for n in dates}, dict.fromkeys(sexes, _SEXES)
            )
        sample = self.sample.records()
        self._refuse_rounded_codes(sample)
        for date in self._of(Kind.DATE):
            column = date.columns(self._side)[0]
            layout = settle_layout(self._votes[date.name], date.layout(self._side), self._file, column)
            found.layouts[date.name] = layout
            found.fillers[date.name] = self._fillers(sample, read_dates(sample[date.name], layout))
        for sex in self._of(Kind.SEX):
            found.sexes[sex.name] = _sex_codes(set(fold(sample[sex.name].unique()).to_pylist()))
        return found

    def _refuse_rounded_codes(self, sample: pa.RecordBatch) -> None:
        codes = {f.name: f.columns(self._side)[0] for f in self._of(Kind.CODE) + self._of(Kind.MUNICIPALITY)}
        if key := self._spec.key_column(self._side):
            codes["key"] = key
        for name, column in codes.items():
            if mostly_rounded(sample[name]):
                raise InputError(
                    "A spreadsheet has rounded column %(column)s of %(file)s to numbers such as 1.23E+10. "
                    "Save it again with that column as text, or leave the column out.",
                    column=column,
                    file=self._file,
                )

    def _fillers(self, sample: pa.RecordBatch, dates: Array) -> list[int]:
        """Dates that far more people hold than chance allows. One patient's many visits count once."""
        suspects = _heaps(dates)
        if not suspects:
            return []
        names = [f.name for f in self._spec.fields if f.kind.endswith("name")] or sample.column_names
        rows = np.flatnonzero(np.isin(dates, suspects))
        # By their initials, since one patient's name is typed in many ways.
        initials = [pc.utf8_slice_codeunits(fold(sample[name].take(rows)), 0, 2) for name in names]
        people = np.unique(np.column_stack([dates[rows], hash_texts(initials)]), axis=0)[:, 0]
        return [d for d in suspects if (people == d).sum() >= min(30, max(5, (dates == d).sum() / 2))]

    def _of(self, kind: Kind) -> list[Field]:
        return [each for each in self._spec.fields if each.kind is kind]


def _heaps(dates: Array) -> list[int]:
    values, counts = np.unique(dates[dates > 0], return_counts=True)
    if len(values) < 10:
        return []
    usual = np.sort(counts)[: len(counts) * 9 // 10].mean()
    return values[counts >= max(0.005 * len(dates), 5 + 20 * (usual - 1))].tolist()


def _sex_codes(seen: set[str]) -> dict[str, str]:
    if "H" in seen and "F" not in seen:  # homem, mulher
        return _SEXES | {"M": "F"}
    if seen & {"0", "0 0"} and seen <= {"", "0", "1", "0 0", "1 0", "9", "NA"}:
        return _SEXES | {"0": "F", "0 0": "F"}
    return _SEXES
