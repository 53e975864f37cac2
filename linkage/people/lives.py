"""When each record says that its person was born, was last seen, and died."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from linkage.pipeline.clean.survey import SAMPLE_ROWS, Surveyor, records_of
from linkage.pipeline.errors import InputError
from linkage.pipeline.guess.values import Sample
from linkage.pipeline.kinds import kind_of, traits_of
from linkage.pipeline.kinds.date import DATE
from linkage.pipeline.kinds.date.reading import day_numbers
from linkage.pipeline.kinds.headers import EVENT
from linkage.pipeline.kinds.life import ALIVE, DEATH
from linkage.pipeline.read import Table
from linkage.pipeline.shared.results import Array, Arrays
from linkage.pipeline.shared.stored import StoredRun
from linkage.pipeline.spec import Field, Spec


@dataclass(frozen=True)
class Lives(Arrays):
    """Day numbers by row. 0 where a date is missing, partial or a filler."""

    born: Array
    seen: Array  # the latest event, death included
    died: Array


def lives_of(run: StoredRun, files: Sequence[Callable[[], Table]]) -> Lives:
    """From the compared fields. `files` open the sources, for those that date their events elsewhere."""
    lives = Lives(*np.zeros((3, run.count_b), np.int32))
    for (name, rows), open_file in zip(run.sources.items(), files, strict=True) if not run.encoded else ():
        part, spec = slice(rows.start, rows.stop), run.spec.of_source(name)
        born, seen, died = (array[part] for array in lives.arrays().values())
        own = [trait.fields[0] for trait in traits_of(spec) if trait.kind is DATE]
        into = {field: [born] for field in own if kind_of(field) is DATE}
        into |= {field: [seen] for field in spec.fields if kind_of(field) is ALIVE}
        into |= {field: [seen, died] for field in spec.fields if kind_of(field) is DEATH}
        _read(run.all_records("b")[part].drop_columns("row").to_batches, spec, into)
        if not seen.any():
            with suppress(InputError):  # The file has gone, or its dates could be read two ways.
                _read_events(open_file(), seen)
    return lives


def _read_events(table: Table, seen: Array) -> None:
    head = table.head(1000)
    for column in table.columns:
        about = (sample := Sample(column, head[column])).meaning
        if about and sample.shape == "date" and (about is EVENT or about.kind in (ALIVE.key, DEATH.key)):
            spec = Spec((Field("event", ALIVE.key, (column,), (column,)),))
            return _read(partial(records_of, table, spec, "a"), spec, {spec.fields[0]: [seen]})


def _read(
    batches: Callable[[], Iterable[pa.RecordBatch]], spec: Spec, into: Mapping[Field, list[Array]]
) -> None:
    """One source, which has its own way of writing dates. Each array keeps the latest that it is given."""
    if not into:
        return
    surveyor, start = Surveyor(spec, "a", "A"), 0
    for batch in batches():
        surveyor.add(batch)
        if (start := start + len(batch)) >= SAMPLE_ROWS:
            break
    habits, start = surveyor.finish().habits, 0
    for batch in batches():
        rows = slice(start, start := start + len(batch))
        for field, arrays in into.items():
            reader = DATE if kind_of(field) is DATE else ALIVE
            dates = reader.dates(field, batch[field.name], habits[field.name])
            days = np.where(dates % 100 > 0, day_numbers(dates), 0)
            for array in arrays:
                array[rows] = np.maximum(array[rows], days)


def as_text(days: Array) -> list[str]:
    """Year first; blank for 0."""
    return np.where(days > 0, (np.datetime64("0000-01-01") + days).astype(str), "").tolist()
