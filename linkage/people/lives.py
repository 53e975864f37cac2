"""When each record says that its person was born, was last seen, and died."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from linkage.pipeline.clean.survey import SAMPLE_ROWS, Surveyor
from linkage.pipeline.kinds import kind_of, traits_of
from linkage.pipeline.kinds.date import DATE
from linkage.pipeline.kinds.date.reading import day_numbers
from linkage.pipeline.kinds.life import ALIVE, DEATH
from linkage.pipeline.shared.results import Array, Arrays
from linkage.pipeline.shared.stored import StoredRun
from linkage.pipeline.spec import Spec


@dataclass(frozen=True)
class Lives(Arrays):
    """Day numbers by row, from the compared fields. 0 where a date is missing, partial or a filler."""

    born: Array
    seen: Array  # the latest event, death included
    died: Array


def lives_of(run: StoredRun) -> Lives:
    lives = Lives(*np.zeros((3, run.count_b), np.int32))
    for name, rows in run.sources.items() if not run.encoded else ():
        part = slice(rows.start, rows.stop)
        own = Lives(*(array[part] for array in lives.arrays().values()))
        _read(run.all_records("b")[part].drop_columns("row"), run.spec.of_source(name), name, own)
    return lives


def _read(records: pa.Table, spec: Spec, source: str, lives: Lives) -> None:
    """One source, which has its own way of writing dates."""
    own = [trait.fields[0] for trait in traits_of(spec) if trait.kind is DATE]
    into = {field: [lives.born] for field in own if kind_of(field) is DATE}
    into |= {field: [lives.seen] for field in spec.fields if kind_of(field) is ALIVE}
    into |= {field: [lives.seen, lives.died] for field in spec.fields if kind_of(field) is DEATH}
    if not into:
        return
    surveyor = Surveyor(spec, "a", source)
    for batch in records.slice(0, SAMPLE_ROWS).to_batches():
        surveyor.add(batch)
    habits, start = surveyor.finish().habits, 0
    for batch in records.to_batches():
        rows = slice(start, start := start + len(batch))
        for field, arrays in into.items():
            reader = DATE if kind_of(field) is DATE else ALIVE
            dates = reader.dates(field, batch[field.name], habits[field.name])
            days = np.where(dates % 100 > 0, day_numbers(dates), 0)
            for array in arrays:
                array[rows] = np.maximum(array[rows], days)
