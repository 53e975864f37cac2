"""What a run's files say about it, as plain data with no value of any one person: bias and data quality."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa

from accuracy.stats.bias import SMALLEST_GROUP, breakdown, by_column
from accuracy.stats.groupings import cleaned_fields, people_of, standard_groupings
from accuracy.stats.session import Session
from linkage.models import Run
from linkage.pipeline.clean.profile import profile
from linkage.services import outcome, quality, releases, stacks


def describe_bias(run: Run, session: Session, columns: list[str]) -> dict[str, Any]:
    fields = cleaned_fields(session.frame.run)
    groupings, people = list(standard_groupings(fields)), people_of(session.frame, fields)
    if columns:
        table = stacks.table_of(run, "b")
        values = pa.Table.from_batches(table.batches(columns), pa.schema([(c, pa.string()) for c in columns]))
        groupings += [("column", column, by_column(values[column])) for column in columns]
    too_few = len(np.unique(people)) < SMALLEST_GROUP
    return {
        "exact": session.exact,
        "too_few": too_few,
        "breakdowns": [
            {"by": by, "name": name, **breakdown(session, groups, people)}
            for by, name, groups in groupings
            if not too_few
        ],
    }


def describe_quality(run: Run) -> dict[str, Any]:
    """The counts of each readable file's profile, which the data-quality page may have made already."""
    same_fields = run.mapping is not None and run.mapping.asked.fields == run.asked.fields
    known = (run.mapping and same_fields and quality.profiles(run.mapping)) or {}
    files = []
    for side, dataset in releases.plain_files(run).items() if run.asked.fields else ():
        spec, own = run.reading(side)
        found = known.get(own) or asdict(
            profile(dataset.open(), spec if run.update else outcome.stored(run).spec, own)
        )
        lacking = {field.name for field in spec.fields if not field.columns(own)}
        fields = [
            {
                "name": field["name"],
                **{kind: field[kind] / found["rows"] for kind in ("blank", "invalid", "fillers")},
            }
            for field in found["fields"]
            if field["name"] not in lacking
        ]
        repeats = {kind: found[kind] for kind in ("repeated_ids", "repeated_rows")}
        files.append({"side": side, "fields": fields, **repeats})
    return {"files": files}
