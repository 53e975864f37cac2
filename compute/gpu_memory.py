"""Moves arrays to and from a GPU while its kernels run.

Kernels go on one stream and copies on another. The host waits for each copy, so a copy overlaps the
kernels launched before it, and host arrays need not be pinned or kept alive. Everything here must be called
with the GPU's context current.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numba import cuda
from numpy.typing import NDArray

Array = NDArray[Any]


class Transfers:
    """One GPU's two streams, and buffers that are reused, since freeing one would stall the GPU."""

    def __init__(self) -> None:
        self.kernels, self._copies = cuda.stream(), cuda.stream()
        self._buffers: dict[Any, Any] = {}
        self._piece_done = cuda.event(), cuda.event()
        self._tile_done = cuda.event(), cuda.event()

    def run(self, tiles: "Tiles", pieces: Iterable[list[Array]], launch: Callable[..., None]) -> None:
        """Call `launch(tile, its first row, *piece)`, on device arrays, for every piece and tile.

        The last array of a piece is its output, and is copied back while the next piece runs.
        """
        self.kernels.synchronize()  # An interrupted run may still be using the buffers.
        pending = None
        for number, piece in enumerate(pieces):
            side = number % 2
            arrays = [self._upload(array, ("piece", side, place)) for place, array in enumerate(piece)]
            for first, tile in self._visit(tiles):
                launch(tile, first, *arrays)
            self._piece_done[side].record(self.kernels)
            if pending:
                self._download(*pending)
            pending = self._piece_done[side], arrays[-1], piece[-1]
        if pending:
            self._download(*pending)

    def _visit(self, tiles: "Tiles") -> Iterator[tuple[int, Any]]:
        for number, first in enumerate(range(0, len(tiles.rows), tiles.step)):
            rows = tiles.rows[first : first + tiles.step]
            if number < tiles.kept:
                if number == len(tiles.resident):
                    tiles.resident.append(self._upload(rows, None))
                yield first, tiles.resident[number]
            else:
                side = number % 2
                self._tile_done[side].synchronize()
                yield first, self._upload(rows, ("tile", side))
                self._tile_done[side].record(self.kernels)

    def _upload(self, array: Array, name: Any) -> Any:
        """Copy `array`, flattened, into the buffer of that name, or into memory of its own."""
        flat = array.reshape(-1)
        buffer = self._buffers.get((name, flat.dtype))
        if buffer is None or buffer.size < flat.size:
            buffer = cuda.device_array(flat.size + (flat.size // 4 if name else 0), flat.dtype)
            if name:
                self._buffers[name, flat.dtype] = buffer
        view = buffer[: flat.size]
        view.copy_to_device(flat, stream=self._copies)
        self._copies.synchronize()
        return view

    def _download(self, done: Any, source: Any, output: Array) -> None:
        done.synchronize()
        source.copy_to_host(output.reshape(-1), stream=self._copies)
        self._copies.synchronize()


class Tiles:
    """Targets cut into tiles. Those that fit in `memory` bytes stay on the GPU from their first use; the
    rest pass through two buffers each time."""

    def __init__(self, rows: NDArray[np.unsignedinteger], tile_bytes: int, memory: int) -> None:
        self.rows, self.row_bytes = rows, rows.itemsize * math.prod(rows.shape[1:])
        self.step = max(1, tile_bytes // self.row_bytes)
        self.kept = len(rows) if rows.nbytes <= memory else memory // (self.step * self.row_bytes)
        self.resident: list[Any] = []
