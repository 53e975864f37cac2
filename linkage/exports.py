"""Making, handing out and deleting a run's exports. Each of these is audited."""

import io
import shutil
from collections.abc import Mapping, Sequence
from typing import BinaryIO

from django.contrib.auth.models import User
from django.db import transaction
from django.utils.translation import gettext_noop

from linkage import access, audit, datasets, jobs, outcome, queues
from linkage.models import Dataset, Export, Job, Run
from linkage.pipeline.export.columns import identifying_columns
from linkage.pipeline.export.mart import Contents, Source, write_mart
from linkage.pipeline.export.write import write_csv
from linkage.pipeline.outputs import clusters_table, links_table
from linkage.pipeline.spec import Side

MAKE = "linkage.exports.make"
MANY_RECORDS = 2_000_000


def plain_files(run: Run) -> dict[Side, Dataset]:
    """The files that have columns to give; an encoded one has none."""
    files: dict[Side, Dataset | None] = {"a": run.dataset_a, "b": run.dataset_b}
    return {side: dataset for side, dataset in files.items() if dataset and not dataset.encoded}


def identifying(run: Run) -> dict[Side, list[str]]:
    return {
        side: identifying_columns(datasets.first_rows(dataset), run.asked, side)
        for side, dataset in plain_files(run).items()
    }


@transaction.atomic
def order(user: User, run: Run, contents: str, format: str, columns: Mapping[Side, Sequence[str]]) -> Export:
    if run.dataset_b and contents.startswith("unlinked"):
        columns = {side: names for side, names in columns.items() if side == Contents(contents).side}
    personal = any(set(columns.get(side, ())) & set(names) for side, names in identifying(run).items())
    access.require(user, run.project, access.MANAGERS if personal else access.ANALYSTS)
    export = Export.objects.create(
        run=run, user=user, contents=contents, format=format, columns=columns, identifying=personal
    )
    records = sum(dataset.rows or 0 for dataset in plain_files(run).values())
    slow = records > MANY_RECORDS // (10 if format == "xlsx" else 1)
    export.job = jobs.enqueue(
        MAKE, export.pk, run.project, queue=queues.LONG if slow else queues.SHORT, user=user
    )
    export.save(update_fields=["job"])
    action = gettext_noop("Made the export %(export)s. Columns: %(columns)s")
    if personal:
        action = gettext_noop("Made the export %(export)s, with identifying columns. Columns: %(columns)s")
    chosen = ", ".join(f"{side}_{name}" for side, names in columns.items() for name in names)
    audit.record(user, run.project, action, export=str(export), columns=chosen or "–")
    return export


def make(job: Job) -> dict[str, int]:
    export = Export.objects.get(pk=job.subject_id)
    run = export.run
    wanted = {side: dataset for side, dataset in plain_files(run).items() if export.columns.get(side)}
    sources = {side: Source(dataset.open(), export.columns[side]) for side, dataset in wanted.items()}
    shutil.rmtree(export.folder, ignore_errors=True)  # what a killed attempt left
    export.folder.mkdir(parents=True)
    rows = write_mart(
        export.file,
        outcome.stored(run),
        outcome.current(run),
        Contents(export.contents),
        sources,
        outcome.labels(run),
        lambda fraction: jobs.report(job, gettext_noop("joining the records"), fraction),
    )
    return {"rows": rows, "lower": run.cutoffs.lower, "upper": run.cutoffs.upper}


def hand_out(user: User, export: Export) -> BinaryIO:
    access.require(user, export.project, access.MANAGERS if export.identifying else access.ANALYSTS)
    audit.record(user, export.project, gettext_noop("Downloaded the export %(export)s"), export=str(export))
    return export.file.open("rb")


def hand_out_links(user: User, run: Run, clusters: bool = False) -> BinaryIO:
    """links.csv or clusters.csv as now decided. Only for managers, since ids lead back to people."""
    access.require(user, run.project, access.MANAGERS)
    tabulate = clusters_table if clusters else links_table
    table, file = tabulate(outcome.stored(run), outcome.current(run), outcome.labels(run)), io.BytesIO()
    write_csv(file, table.schema, table.to_batches())
    action = gettext_noop("Downloaded the links of run %(run)s")
    audit.record(user, run.project, action, run=run.pk, rows=len(table))
    file.seek(0)
    return file


def delete(user: User, export: Export) -> None:
    access.require(user, export.project, access.ANALYSTS if export.user == user else access.MANAGERS)
    with transaction.atomic():
        if export.job:
            jobs.cancel(export.job)
        audit.record(user, export.project, gettext_noop("Deleted the export %(export)s"), export=str(export))
        Export.objects.filter(pk=export.pk).delete()
    shutil.rmtree(export.folder, ignore_errors=True)
