"""How a field would be read, judged from a file's first rows: the mapping page's preview."""

from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from linkage.pipeline.clean.survey import records_of, survey
from linkage.pipeline.errors import InputError
from linkage.pipeline.read import Table
from linkage.pipeline.spec import Field, Side, Spec

SHOWN = 3


@dataclass(frozen=True)
class Preview:
    examples: list[tuple[str, str]]  # as typed and cleaned
    usable: float  # share of the rows
    ambiguous: bool = False  # these rows cannot tell which layout the dates have


def preview(first_rows: Table, field: Field, side: Side) -> Preview:
    spec = Spec((replace(field, name="field"),))
    typed = pa.concat_arrays([records["field"] for records in records_of(first_rows, spec, side)])
    shown = typed.filter(pc.not_equal(typed, "")).unique()[:SHOWN]
    try:
        found = survey(first_rows, spec, side)
    except InputError:
        return Preview([(value, value) for value in shown.to_pylist()], 1.0, ambiguous=True)
    usable = pc.not_equal(found.clean(spec.fields[0], typed), "").true_count / len(typed)
    cleaned = found.clean(spec.fields[0], shown)
    return Preview(list(zip(shown.to_pylist(), cleaned.to_pylist(), strict=True)), usable)
