"""Stored files are synced before they count, and checked when they are read."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

from linkage.pipeline.errors import DamageError
from linkage.pipeline.shared import durable
from linkage.pipeline.shared.durable import seals_of
from linkage.pipeline.shared.files import (
    read_array,
    read_batches,
    read_json,
    write_array,
    write_batches,
    write_json,
)
from tests.damage import HARMS, flip, unseal

TABLE = pa.table({"name": [f"name {number}" for number in range(3000)]})
KINDS = {
    "x.npy": (lambda path: write_array(path, np.arange(1, 5000)), lambda path: read_array(path.parent, "x")),
    "x.arrow": (lambda path: write_batches(path, TABLE.schema, TABLE.to_batches()), read_batches),
    "x.json": (lambda path: write_json(path, {"numbers": list(range(500))}), read_json),
}


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("name", KINDS)
def test_damage_is_named_even_by_a_process_that_has_read_the_file(tmp_path, name, harm):
    write, read = KINDS[name]
    write(tmp_path / name)
    assert len(read(tmp_path / name))
    harm(tmp_path / name)
    with pytest.raises(DamageError, match=name):
        read(tmp_path / name)
    write(tmp_path / name)
    assert len(read(tmp_path / name))


@pytest.mark.parametrize("name", KINDS)
def test_any_one_changed_byte_is_found(tmp_path, name):
    write, read = KINDS[name]
    write(path := tmp_path / name)
    for place in np.random.default_rng(1).integers(path.stat().st_size, size=40):
        write(path)
        flip(path, place)
        with pytest.raises(DamageError):
            read(path)


@pytest.mark.parametrize("name", KINDS)
def test_a_file_without_a_seal_opens_unless_it_is_plainly_damaged(tmp_path, name):
    write, read = KINDS[name]
    write(path := tmp_path / name)
    unseal(tmp_path)
    assert len(read(path))
    whole = path.read_bytes()
    for damaged in (b"", whole[:5], whole[: len(whole) // 2], bytes(len(whole))):
        path.write_bytes(damaged)
        with pytest.raises(DamageError):
            read(path)


@pytest.mark.parametrize("shape", [(0,), (0, 3), (4, 0, 2), (2, 3), ()])
def test_an_array_of_any_shape_comes_back(tmp_path, shape):
    write_array(tmp_path / "x.npy", array := np.ones(shape, np.float16))
    assert np.array_equal(read_array(tmp_path, "x"), array) and np.load(tmp_path / "x.npy").shape == shape


def test_the_content_is_synced_before_it_has_its_name_and_the_name_after(tmp_path, monkeypatch):
    synced, fsync = [], os.fsync

    def recorded(descriptor):
        synced.append((os.fstat(descriptor).st_ino, (tmp_path / "x.npy").exists()))
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", recorded)
    write_array(tmp_path / "x.npy", np.arange(9))
    assert synced == [((tmp_path / "x.npy").stat().st_ino, False), (tmp_path.stat().st_ino, True)]


def test_an_unchanged_file_is_hashed_once(tmp_path, monkeypatch):
    passes, blocks_of = [], durable.blocks_of
    monkeypatch.setattr(durable, "blocks_of", lambda file: passes.append(file) or blocks_of(file))
    write_array(tmp_path / "x.npy", np.arange(9))
    for _ in range(3):
        read_array(tmp_path, "x")
    assert len(passes) == 1


def test_a_reader_never_fails_while_writers_replace_the_file(tmp_path):
    write_array(tmp_path / "x.npy", np.full(1, 1))
    unseal(tmp_path)

    def write(sizes):
        for size in sizes:
            write_array(tmp_path / "x.npy", np.full(size, size))

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, range(first, 100, 2)) for first in (2, 3)]
        while not all(writer.done() for writer in writers):
            array = read_array(tmp_path, "x")
            assert (array == len(array)).all()
    assert [writer.result() for writer in writers] == [None, None]
    assert len(seals_of(tmp_path / "x.npy")) == 99
