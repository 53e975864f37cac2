"""A finished run's folder.

summary.json     counts, cutoffs, stage times, versions, input digests; written last
spec.toml        reproduces the run
store/a.arrow    the A records that are candidates, as typed: row, id, one column a field
store/b.arrow    every B record, likewise
store/*.npy      one file for each array of `Candidates`, and the match model's inputs
"""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import pyarrow as pa
from numpy.lib import format as npy
from numpy.typing import ArrayLike

from linkage.pipeline.errors import InputError
from linkage.pipeline.results import Array, BlockingLoss, Candidates
from linkage.pipeline.spec import Cutoffs, Side, Spec, read_spec

FORMAT_VERSION = 1
SUMMARY, SPEC, STORE = "summary.json", "spec.toml", "store"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary name that becomes `path` only if the block ends well."""
    temporary = path.with_name(f".{uuid4().hex}-{path.name}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    with replacing(path) as temporary:
        temporary.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def write_array(path: Path, array: Array) -> None:
    """Not `np.save`, whose error on a full disk does not give the cause."""
    array = np.asarray(array, order="C")
    with replacing(path) as temporary, temporary.open("wb") as file:
        npy.write_array_header_1_0(file, npy.header_data_from_array_1_0(array))
        file.write(array.reshape(-1).view(np.uint8).data)


def write_arrays(folder: Path, arrays: Mapping[str, Array]) -> None:
    for name, array in arrays.items():
        write_array(folder / f"{name}.npy", array)


def read_array(folder: Path, name: str) -> Array:
    return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))


def write_batches(path: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    with replacing(path) as temporary, pa.ipc.new_file(os.fspath(temporary), schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


def read_batches(path: Path) -> pa.Table:
    """Memory-mapped, so only the rows that are used are read."""
    return pa.ipc.open_file(pa.memory_map(os.fspath(path))).read_all()


@dataclass(frozen=True)
class StoredRun:
    folder: Path
    spec: Spec
    summary: dict[str, Any]
    candidates: Candidates

    @property
    def cutoffs(self) -> Cutoffs:
        return Cutoffs(**self.summary["cutoffs"])

    @property
    def count_a(self) -> int:
        return int(self.summary["counts"]["records_a"])

    @property
    def count_b(self) -> int:
        return int(self.summary["counts"]["records_b"])

    @property
    def encoded(self) -> bool:
        return bool(self.summary["encoded"])

    @property
    def blocking_loss(self) -> BlockingLoss:
        return BlockingLoss(*(self.summary["rescue"][field.name] for field in fields(BlockingLoss)))

    def array(self, name: str) -> Array:
        return read_array(self.folder / STORE, name)

    def all_records(self, side: Side) -> pa.Table:
        """Sorted by row. Of A, only the records that are candidates."""
        return self._records["b" if self.spec.dedupe else side]

    def records(self, side: Side, rows: ArrayLike, columns: list[str] | None = None) -> pa.Table:
        """The records with these row numbers, in that order."""
        table, wanted = self.all_records(side), np.asarray(rows, np.int64)
        shown = table.select(columns or table.column_names)
        order = np.argsort(wanted, kind="stable")
        ascending, pieces, done = wanted[order], [], 0
        for numbered, batch in zip(table.to_batches(), shown.to_batches(), strict=True):
            held = numbered["row"].to_numpy()
            end = int(np.searchsorted(ascending, held[-1], "right")) if len(held) else done
            if end > done:
                places = np.searchsorted(held, ascending[done:end])
                if np.array_equal(held[places], ascending[done:end]):
                    pieces.append(batch.take(places))
            done = end
        found = pa.Table.from_batches(pieces, shown.schema)
        if len(found) < len(wanted):
            raise IndexError("The run does not hold every record asked for.")
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return found.take(places)

    @cached_property
    def _records(self) -> dict[str, pa.Table]:
        return {
            side: read_batches(self.folder / STORE / f"{side}.arrow") for side in "ab"[self.spec.dedupe :]
        }


def open_run(folder: Path) -> StoredRun:
    try:
        summary = json.loads((folder / SUMMARY).read_text(encoding="utf-8"))
        version = summary["format"]
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError):
        raise InputError("%(folder)s holds no finished run.", folder=folder.name) from None
    if version != FORMAT_VERSION:
        raise InputError("This run was stored by a newer Pareia. Upgrade to open it.")
    arrays = {field.name: read_array(folder / STORE, field.name) for field in fields(Candidates)}
    return StoredRun(folder, read_spec(folder / SPEC), summary, Candidates(**arrays))
