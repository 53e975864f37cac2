"""The person ids of a project's index, from one grouping to the next and from one state to the next.

They are issued once the verdicts are applied. The ids in a state's own `people.csv` know no verdict.
"""

from typing import Any

import numpy as np

from linkage.models import Grouping, Run
from linkage.people.groups import Groups
from linkage.people.words import write_words
from linkage.pipeline.resolve.people import NEW, People, people_of
from linkage.pipeline.shared.durable import make_folder
from linkage.pipeline.shared.results import Array
from linkage.services import outcome
from linkage.services.stacks import stack


def last(run: Run) -> People:
    """As last written; for a new state, its predecessor's over its own rows."""
    if own := Grouping.objects.filter(run=run).first():
        return People.load(own.ledger)
    stored = outcome.stored(run)
    if not (earlier := run.earlier):
        return People(np.full(stored.count_b, NEW), salt=people_of(stored).salt)
    before, (old, new) = last(earlier), (stack(list(each.datasets.values())) for each in (earlier, run))
    return before.moved(new.rows(old.numbers(np.arange(len(before.person)))), stored.count_b)


def carried(run: Run, before: People, clusters: Array) -> People:
    """A new state is always an update, and notes what it changed. A regrouping is one if it changed an id."""
    after = before.carried(clusters)
    if Grouping.objects.filter(run=run).exists():
        return after if len(after.changes) > len(before.changes) else before
    merges, splits = np.bincount(after.changes[len(before.changes) :, 3], minlength=2).tolist()
    people = int(np.count_nonzero(np.bincount(clusters)))
    counts = {"people": people, "new_ids": after.issued - before.issued, "merges": merges, "splits": splits}
    run.changed = _sources_changed(run) | counts
    run.save(update_fields=["changed"])
    return after


def _sources_changed(run: Run) -> dict[str, Any]:
    old, new = earlier.datasets if (earlier := run.earlier) else {}, run.datasets
    return {
        "added": [name for name in new if name not in old],
        "replaced": [name for name in new if old.get(name, new[name]) != new[name]],
        "withdrawn": [name for name in old if name not in new],
    }


def write(grouping: Grouping, groups: Groups, people: People) -> None:
    """With each group's id as a word, for the search."""
    make_folder(grouping.ledger)
    people.save(grouping.ledger)
    serials = people.person[groups.order[groups.starts[:-1]]]
    write_words(grouping.folder, len(serials), lambda part: people.ids(serials[part]))
