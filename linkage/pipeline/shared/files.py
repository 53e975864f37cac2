"""Each writer syncs and seals its file, and each reader raises `DamageError` unless the file is whole."""

import json
import math
import mmap
import os
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.lib import format as npy

from linkage.pipeline.shared.durable import reading, storing, verify
from linkage.pipeline.shared.results import Array


def write_text(path: Path, text: str) -> None:
    with storing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def read_text(path: Path) -> str:
    with reading(path), path.open(encoding="utf-8") as file:
        verify(path, file.fileno())
        return file.read()


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    with reading(path):
        return dict(json.loads(read_text(path)))


def write_array(path: Path, array: Array) -> None:
    """Not `np.save`, whose error on a full disk does not give the cause."""
    array = np.asarray(array, order="C")
    with storing(path) as temporary, temporary.open("wb") as file:
        npy.write_array_header_1_0(file, npy.header_data_from_array_1_0(array))
        file.write(array.reshape(-1).view(np.uint8).data)


def write_arrays(folder: Path, arrays: Mapping[str, Array]) -> None:
    """Side by side, so that they wait for the disk together."""
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write_array, (folder / f"{name}.npy" for name in arrays), arrays.values()))


def read_array(folder: Path, name: str) -> Array:
    """Memory-mapped. Not `np.load`, which opens the file twice, and so may meet two versions of it."""
    path = folder / f"{name}.npy"
    with reading(path), path.open("rb") as file:
        verify(path, file.fileno())
        npy.read_magic(file)
        shape, _, dtype = npy.read_array_header_1_0(file)
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return np.frombuffer(mapped, dtype, math.prod(shape), file.tell()).reshape(shape)


def write_batches(path: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    with storing(path) as temporary, pa.ipc.new_file(os.fspath(temporary), schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


def read_batches(path: Path) -> pa.Table:
    """Memory-mapped."""
    with reading(path):
        mapped = pa.memory_map(os.fspath(path))
        verify(path, mapped.fileno())
        return pa.ipc.open_file(mapped).read_all()
