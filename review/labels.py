"""The labels that people's votes have settled, as arrays for the engine and for accuracy."""

from dataclasses import dataclass

import numpy as np

from linkage.models import Run
from linkage.pipeline.results import Array, Columns, Labels
from review.models import Label, State
from review.pairs import pair_keys, queue_of


@dataclass(frozen=True)
class Settled(Columns):
    outcome: Array  # "match", "non-match" or "unsure"; a pair that awaits the adjudicator is unsure
    split: Array  # bool: its reviewers disagreed


def settled(run: Run) -> Settled:
    """Every labelled pair of the run's files, once, sorted by `row_b`; some may not be this run's candidates.

    Choosing a rival labels two pairs. Where that contradicts the rival pair's own label, the newer stands.
    """
    pairs = queue_of(run).files.pairs.exclude(state=State.OPEN).order_by("changed")
    table = np.array(pairs.values_list("row_a", "row_b", "outcome", "split", "rival"), object).reshape(-1, 5)
    has_rival = table[:, 4] != None  # noqa: E711
    chosen = table[has_rival]
    chosen[:, 0], chosen[:, 2] = chosen[:, 4], Label.MATCH.value
    age = np.concatenate([np.arange(len(table)), np.flatnonzero(has_rival)])
    table = np.concatenate([table, chosen])[np.argsort(-age)]
    row_a, row_b = table[:, :2].astype(np.int64).T
    _, newest = np.unique(pair_keys(row_a, row_b), return_index=True)
    return Settled(row_a, row_b, table[:, 2].astype("U9"), table[:, 3].astype(bool)).take(newest)


def for_decisions(run: Run) -> Labels:
    labels = settled(run)
    sure = labels.take(np.flatnonzero(labels.outcome != Label.UNSURE))
    return Labels(sure.row_a, sure.row_b, sure.outcome == Label.MATCH)
