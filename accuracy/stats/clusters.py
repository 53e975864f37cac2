"""Exact accuracy of a deduplication, over the pairs within clusters that its links.csv holds."""

import numpy as np

from accuracy.stats.answers import people_of
from accuracy.stats.frame import Frame, Indices
from accuracy.stats.intervals import Estimate, share
from linkage.pipeline.decide.labels import LabelledPairs
from linkage.pipeline.resolve.clusters import clusters_of


def pair_figures(frame: Frame, truth: LabelledPairs) -> dict[str, Estimate]:
    cluster, person = clusters_of(frame.run, frame.now, frame.labels), people_of(frame.size, truth)
    links, true = _pairs(cluster), _pairs(cluster * frame.size + person)
    right, false, missed = (Estimate.of(count) for count in (true, links - true, _pairs(person) - true))
    return {
        "sensitivity": share(right, missed),
        "ppv": share(right, false),
        "f1": share(right.times(2), false.plus(missed)),
        "links": Estimate.of(links),
        "true_links": right,
        "false_links": false,
        "missed_links": missed,
    }


def _pairs(group: Indices) -> int:
    sizes = np.unique(group, return_counts=True)[1]
    return int((sizes * (sizes - 1) // 2).sum())
