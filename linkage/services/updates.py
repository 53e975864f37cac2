"""Makes one state of an index from the state before, in that state's job."""

import shutil
from collections.abc import Callable
from dataclasses import asdict

from linkage.models import Dataset, Grouping, Mapping, Run
from linkage.pipeline import index as engine
from linkage.pipeline.guess.sources import merged
from linkage.pipeline.shared.progress import Progress
from linkage.pipeline.spec import Cutoffs, Spec, to_dict
from linkage.services import outcome, people


def make(run: Run, progress: Callable[[Progress], None]) -> Cutoffs:
    """Returns its cutoffs. Verdicts are applied afterwards, as in any run, and only then are ids issued."""
    Grouping.objects.filter(run=run).delete()  # of an attempt that was killed
    shutil.rmtree(people.folder_of(run), ignore_errors=True)
    earlier = run.earlier
    ledger = people.ledger(earlier, closing=True) if earlier else None
    if earlier and run.restores:
        restored = run.project.runs.get(update=run.restores)
        stored = engine.go_back(run.folder, earlier.folder, restored.folder, people=ledger)
        cutoffs = restored.cutoffs
    else:
        before = earlier.datasets if earlier else {}
        moved = earlier and earlier.cutoffs != outcome.stored(earlier).cutoffs
        given = {name: each for name, each in run.datasets.items() if before.get(name) != each}
        stored = engine.update(
            run.folder,
            {name: each.for_engine() for name, each in given.items()},
            spec=_with_mappings(earlier, given),
            earlier=earlier.folder if earlier else None,
            settings=asdict(earlier.cutoffs) if earlier and moved else None,
            replace=True,
            withdraw=[name for name in before if name not in run.datasets],
            people=ledger,
            progress=progress,
        )
        cutoffs = stored.cutoffs
    run.spec = to_dict(stored.spec)
    run.save(update_fields=["spec"])
    return cutoffs


def own_mapping(dataset: Dataset) -> Mapping | None:
    """The confirmed mapping of this file alone."""
    return Mapping.objects.filter(dataset_a=dataset, dataset_b=None).exclude(confirmed=None).first()


def _with_mappings(earlier: Run | None, given: dict[str, Dataset]) -> Spec | None:
    """None leaves every new source to the engine's guess."""
    spec = None
    for name, dataset in given.items():
        if mapping := own_mapping(dataset):
            spec = merged(spec or (earlier.asked if earlier else Spec()), name, mapping.asked)
    return spec
