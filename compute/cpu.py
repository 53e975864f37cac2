"""A CPU thread as a device."""

from functools import partial

from compute.device import Device, Filters, Scorer, Weights
from compute.hits import Search
from compute.pairs import pair_scorer
from compute.planes import build_index, search_index


class CpuDevice(Device):
    is_gpu = False

    def __init__(self, number: int = 0) -> None:
        self.name = f"CPU {number}"

    def searcher(self, targets: Filters) -> Search:
        """The result only reads its index, so all threads may share it."""
        return partial(search_index, build_index(targets))

    def _scorer(self, targets: Filters, weights: Weights) -> Scorer:
        return pair_scorer(targets, weights)
