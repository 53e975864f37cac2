"""What a power cut or a failing disk can do to a file."""

import os
from pathlib import Path

from linkage.pipeline.shared.durable import SEAL


def _overwrite(path, place, content):
    with path.open("r+b") as file:
        file.seek(place)
        file.write(content)


def zero(path):
    _overwrite(path, 0, bytes(path.stat().st_size))


def zero_the_end(path):
    half = path.stat().st_size // 2
    _overwrite(path, half, bytes(path.stat().st_size - half))


def cut(path):
    os.truncate(path, path.stat().st_size // 2)


def empty(path):
    os.truncate(path, 0)


def flip(path, place=None):
    """One bit, with the file's size and time as they were."""
    status, content = path.stat(), path.read_bytes()
    place = len(content) // 2 if place is None else place
    _overwrite(path, place, bytes([content[place] ^ 1]))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


HARMS = [zero, zero_the_end, cut, empty, flip, Path.unlink]


def unseal(folder):
    """As Pareia 0.1.0 left its files."""
    for path in list(folder.rglob(".*")):
        if SEAL.fullmatch(path.name):
            path.unlink()
