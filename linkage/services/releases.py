"""Which columns of a project's files its analysts may have, and in what form (docs/exports.md).

A release is of one version of a file, and serves every run of it. A newer version starts with none, since
a column of the same name may now hold something else.
"""

from collections.abc import Collection, Mapping

from django.contrib.auth.models import User
from django.db import transaction
from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop

from linkage import access, audit
from linkage.models import Dataset, Export, Project, Release, Run
from linkage.pipeline.errors import InputError
from linkage.pipeline.export.columns import Column, Form

_TITLES = {
    Form.YEAR: _("Year of %(column)s"),
    Form.MONTH: _("Month of %(column)s"),
    Form.STATE: _("State of %(column)s"),
    Form.AGE: _("Age, from %(column)s to %(end)s"),
    Form.DAYS: _("Days from %(column)s to %(end)s"),
}


def plain_files(run: Run) -> dict[str, Dataset]:
    """The files that have columns to give; an encoded one has none."""
    return {side: dataset for side, dataset in run.datasets.items() if not dataset.encoded}


def source_in(key: str, run: Run) -> str:
    """What pages call one of `run.datasets`: A, B, or its name in the index."""
    return key if run.update else key.upper()


def title(column: Column, run: Run) -> str:
    names = [
        f"{name} ({source_in(side, run)})" if len(run.datasets) > 1 else name for side, name in column.inputs
    ]
    return _TITLES.get(column.form, "%(column)s") % {"column": names[0], "end": names[-1]}


def of(run: Run) -> list[Column]:
    return list(_releases(plain_files(run)))


def of_earlier_versions(run: Run) -> list[Column]:
    """What is released once each file with no release gives way to the last version of it that has some."""

    def stand_in(dataset: Dataset) -> Dataset:
        earlier = Release.objects.filter(dataset__source=dataset.source_id, dataset__pk__lte=dataset.pk)
        last = earlier.order_by("dataset_id").last()
        return last.dataset if last else dataset

    now = plain_files(run)
    return [c for c in _releases({side: stand_in(file) for side, file in now.items()}) if _fits(c, now)]


def _releases(datasets: Mapping[str, Dataset]) -> dict[Column, Release]:
    sides: dict[int | None, str] = {dataset.pk: side for side, dataset in datasets.items()}
    found = {}
    for release in Release.objects.filter(dataset__in=datasets.values()):
        form = Form(release.form)
        inputs = [(release.dataset_id, release.column), (release.end_dataset_id, release.end_column)]
        inputs = inputs if form.spans else inputs[:1]
        if all(dataset in sides for dataset, _ in inputs):
            found[Column(form, tuple((sides[dataset], name) for dataset, name in inputs))] = release
    return found


def _fits(column: Column, datasets: Mapping[str, Dataset]) -> bool:
    present = all(side in datasets and name in datasets[side].columns for side, name in column.inputs)
    return present and len(set(column.inputs)) == len(column.inputs) == 1 + column.form.spans


@transaction.atomic
def change(user: User, run: Run, wanted: Collection[Column], *, seen: Collection[str]) -> None:
    """Release just these of the run's files. `seen` names what the user took to be released until now."""
    access.require(user, run.project, access.MANAGERS)
    run.project.lock()
    datasets = plain_files(run)
    before = _releases(datasets)
    added = [column for column in dict.fromkeys(wanted) if column not in before]
    withdrawn = [column for column in before if column not in wanted]
    if (added or withdrawn) and set(seen) != {column.name for column in before}:
        raise InputError("The released columns were changed meanwhile. Look at them again.")
    for column in added:
        if not _fits(column, datasets):
            raise InputError("An age or a number of days needs two different dates of these files.")
        (side, name), (end_side, end) = column.inputs[0], column.inputs[-1]
        ending = {"end_dataset": datasets[end_side], "end_column": end} if column.form.spans else {}
        Release.objects.create(dataset=datasets[side], column=name, form=column.form, **ending)
    _close_opened_marts(run.project, [before[column] for column in withdrawn])
    Release.objects.filter(pk__in=[before[column].pk for column in withdrawn]).delete()
    _refuse_giveaways(run.project)
    for action, columns in (
        (gettext_noop("Released columns of %(files)s: %(columns)s"), added),
        (gettext_noop("Withdrew columns of %(files)s: %(columns)s"), withdrawn),
    ):
        if columns:
            audit.record(
                user, run.project, action, files=run.files, columns=", ".join(c.name for c in columns)
            )


def _close_opened_marts(project: Project, withdrawn: list[Release]) -> None:
    """Other marts follow the releases by themselves; these were opened whatever they held."""
    gone = {(release.dataset_id, release.column) for release in withdrawn}
    for export in Export.objects.filter(run__project=project, audience=Export.Audience.OPENED):
        datasets = export.run.datasets
        if any((datasets[side].pk, name) in gone for column in export.held for side, name in column.inputs):
            Export.objects.filter(pk=export.pk).update(audience=Export.Audience.UNCHECKED)


def _refuse_giveaways(project: Project) -> None:
    """One date and the days to another give the other. Pseudonyms join all runs and versions of a file."""
    released = Release.objects.filter(dataset__project=project)
    typed = set(released.filter(form=Form.TYPED).values_list("dataset__source", "column"))
    spans = released.filter(form=Form.DAYS)
    for row in spans.values_list("dataset__source", "column", "end_dataset__source", "end_column"):
        hidden, known = sorted([row[:2], row[2:]], key=typed.__contains__)
        if known in typed and hidden not in typed:
            raise InputError(
                "Whoever has %(known)s and the days between it and %(hidden)s can work out %(hidden)s. "
                "Release both dates as typed, or neither.",
                known=known[1],
                hidden=hidden[1],
            )
