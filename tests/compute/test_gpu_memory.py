"""The simulator runs each kernel at once. Here kernels run as late as CUDA allows, so that a buffer
overwritten or read too early gives a wrong result."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

gpu_memory = pytest.importorskip("compute.gpu_memory", exc_type=ImportError)


class LateStream:
    def __init__(self):
        self.launched, self.finished = [], 0

    def synchronize(self, until=None):
        for kernel in self.launched[self.finished : until]:
            kernel()
            self.finished += 1


class Event:
    def synchronize(self):
        pass

    def record(self, stream):
        self.synchronize = partial(stream.synchronize, len(stream.launched))


class DeviceArray(np.ndarray):
    def copy_to_device(self, source, stream):
        self[:] = source

    def copy_to_host(self, destination, stream):
        destination[:] = self


@pytest.fixture
def transfers(monkeypatch):
    monkeypatch.setattr(
        gpu_memory, "cuda", SimpleNamespace(stream=LateStream, event=Event, device_array=DeviceArray)
    )
    return gpu_memory.Transfers()


def multiply(transfers, tiles, factors):
    """Each factor times each target, and how many kernels were still to run at each launch."""
    outputs, backlog = np.zeros((len(factors), len(tiles.rows)), np.uint64), []

    def launch(tile, first, factor, output):
        stream = transfers.kernels
        backlog.append(len(stream.launched) - stream.finished)
        stream.launched.append(lambda: np.multiply(tile, factor, out=output[first : first + len(tile)]))

    transfers.run(tiles, map(list, zip(factors, outputs, strict=True)), launch)
    return outputs, backlog


@pytest.mark.parametrize(("memory", "resident"), [(0, 0), (100, 3), (184, 6)])
def test_copies_overlap_kernels_without_disturbing_them(transfers, memory, resident):
    targets, factors = np.arange(1, 24, dtype=np.uint64)[:, None], np.arange(2, 7, dtype=np.uint64)[:, None]
    tiles = gpu_memory.Tiles(targets, 32, memory)
    for _ in range(2):
        outputs, backlog = multiply(transfers, tiles, factors)
        assert (outputs == factors * targets.T).all()
        assert min(backlog[1:]) >= 1
    assert len(tiles.resident) == resident
