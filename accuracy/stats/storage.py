"""A sample's design on disk: `sample.npz` in the run's folder.

version, digest     the format, and a SHA-256 of the run's inputs and of its spec less the cutoffs
stratum             per B record
shown_a, shown_b    the rows of the pairs that are labelled when their record is drawn
seed_N, records_N, free_N, probability_N     round N, counted from 1
"""

import hashlib
import json
import zlib
from dataclasses import replace
from typing import Any
from zipfile import BadZipFile

import numpy as np

from accuracy.stats.frame import NOBODY, Frame
from accuracy.stats.sampling import Design, Round
from linkage.pipeline.errors import DamageError, InputError
from linkage.pipeline.shared.durable import storing, verified
from linkage.pipeline.shared.stored import StoredRun
from linkage.pipeline.spec import to_dict

FILE, VERSION = "sample.npz", 1


def save_design(run: StoredRun, design: Design) -> None:
    arrays: dict[str, Any] = {"version": VERSION, "digest": _digest(run), "stratum": design.stratum}
    arrays |= {"shown_a": run.candidates.row_a[design.shown], "shown_b": run.candidates.row_b[design.shown]}
    for number, one in enumerate(design.rounds, 1):
        arrays |= {f"{name}_{number}": value for name, value in vars(one).items()}
    with storing(run.folder / FILE) as temporary:
        np.savez_compressed(temporary, allow_pickle=False, **arrays)


def load_design(frame: Frame) -> Design | None:
    """None if no sample has been drawn, or if the folder now holds a run of other files or another spec."""
    path = frame.run.folder / FILE
    if not path.exists():
        return None
    try:
        with np.load(verified(path)) as saved:
            if saved["version"] != VERSION:
                raise InputError("This sample was drawn by a newer Pareia. Upgrade to use it.")
            return _fitted(frame, dict(saved)) if str(saved["digest"]) == _digest(frame.run) else None
    except (DamageError, BadZipFile, zlib.error, EOFError, KeyError, ValueError):
        raise InputError(
            "The run's %(file)s is damaged. Restore it, or delete it and sample again.", file=FILE
        ) from None


def _fitted(frame: Frame, saved: dict[str, Any]) -> Design:
    """Linking again with other cutoffs or with labels can add and drop candidates.

    A record that lost its last one leaves its stratum. Those that gained their first form a new stratum.
    """
    candidates, compared = frame.run.candidates, frame.standing != NOBODY
    shown = np.zeros(len(candidates) + 1, bool)
    shown[candidates.find(saved["shown_a"], saved["shown_b"])] = shown[frame.standing] = True
    count = sum(name.startswith("seed_") for name in saved)
    added = len(saved[f"probability_{count}"])
    stratum = np.where(compared, np.where(saved["stratum"] > 0, saved["stratum"], added), 0)
    rounds = []
    for number in range(1, count + 1):
        seed, records, free, chance = (saved[f"{name}_{number}"] for name in Round.__annotations__)
        chance = np.pad(chance, (0, max(stratum.max() + 1 - len(chance), 0)))
        rounds.append(Round(int(seed), records[compared[records]], free[compared[records]], chance))
    return Design(stratum, shown[:-1], tuple(rounds))


def _digest(run: StoredRun) -> str:
    inputs = [each["sha256"] for each in run.summary["inputs"]]
    identity = [inputs, run.count_a, run.count_b, to_dict(replace(run.spec, lower=None, upper=None))]
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
