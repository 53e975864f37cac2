"""A sample's design on disk: `sample.npz` in the run's folder.

version, digest     the format, and a SHA-256 of the candidates that the design is about
stratum, shown      per B record and per candidate
seed_N, records_N, free_N, probability_N     round N, counted from 1
"""

import hashlib
from zipfile import BadZipFile

import numpy as np

from accuracy.stats.sampling import Design, Round
from linkage.pipeline.errors import InputError
from linkage.pipeline.store import StoredRun, replacing

FILE, VERSION = "sample.npz", 1


def save_design(run: StoredRun, design: Design) -> None:
    arrays = {"version": VERSION, "digest": _digest(run), "stratum": design.stratum, "shown": design.shown}
    for number, one in enumerate(design.rounds, 1):
        arrays |= {f"{name}_{number}": value for name, value in vars(one).items()}
    with replacing(run.folder / FILE) as temporary:
        np.savez_compressed(temporary, allow_pickle=False, **arrays)  # type: ignore[arg-type]


def load_design(run: StoredRun) -> Design | None:
    """None if no sample has been drawn, or if the folder has since been linked to other candidates."""
    try:
        with np.load(run.folder / FILE) as saved:
            if saved["version"] != VERSION:
                raise InputError("This sample was drawn by a newer Pareia. Upgrade to use it.")
            if str(saved["digest"]) != _digest(run):
                return None
            rounds = tuple(
                Round(
                    int(saved[f"seed_{n}"]),
                    saved[f"records_{n}"],
                    saved[f"free_{n}"],
                    saved[f"probability_{n}"],
                )
                for n in range(1, 1 + sum(name.startswith("seed_") for name in saved))
            )
            return Design(saved["stratum"], saved["shown"], rounds)
    except FileNotFoundError:
        return None
    except (BadZipFile, EOFError, KeyError, ValueError):
        raise InputError(
            "The run's %(file)s is damaged. Restore it, or delete it and sample again.", file=FILE
        ) from None


def _digest(run: StoredRun) -> str:
    digest = hashlib.sha256(str(run.count_b).encode())
    for rows in (run.candidates.row_a, run.candidates.row_b):
        digest.update(np.ascontiguousarray(rows, "<i8").data)
    return digest.hexdigest()
