"""Halves and doubles each constant of the match model, and counts the errors.

    python -m benchmarks.constants FOLDER ...

Each figure is the geometric mean, over the folders, of the errors relative to those as the constant stands.
In brackets is the folder that moved most. Ten is added to each count, so that tiny ones cannot swing it.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

import pareia
from benchmarks.jobs import Job
from linkage.pipeline.run import link  # noqa: F401  (loads every stage)

CONSTANTS = {
    "kinds.kind": "SLIP",
    "kinds.name.comparing": "VARIANTS SLIPPED INHERITED",
    "plan.keys": "WRONG CARELESS",
    "plan.weights": "SHARED MOST_BITS",
    "search.again": "KEYS LARGEST_BLOCK MARGIN MOST_LOSS",
    "examine.examiner": "RANDOM_PAIRS",
    "examine.strangers": "LEAST_BROKEN",
    "model.classes": "CARELESSNESS UNLIKE COINCIDENCE FEW SOME",
    "model.mixture": "PRIOR_PAIRS PRIOR_RECORDS MOST_UNUSUAL FEWEST_COPIES",
    "model.judge": "ROUNDS MOST_RECORDS PLAUSIBLE TWICE",
    "model.weights": "PLAIN_PAIR ANCHOR_PAIRS",
}


def scaled(value: Any, factor: float) -> Any:
    if isinstance(value, dict):
        return {key: each * factor for key, each in value.items()}
    return round(value * factor) if isinstance(value, int) else value * factor


@contextmanager
def changed(module: str, name: str, factor: float) -> Iterator[None]:
    """In the module that defines it, and in those that import it."""
    value = getattr(sys.modules[f"linkage.pipeline.{module}"], name)
    with ExitStack() as stack:
        for title, holder in list(sys.modules.items()):
            if title.startswith("linkage.pipeline") and vars(holder).get(name) is value:
                stack.enter_context(patch.object(holder, name, scaled(value, factor)))
        yield


def errors(job: Job) -> int:
    with tempfile.TemporaryDirectory() as out:
        (pareia.link if job.files[1:] else pareia.dedupe)(
            *job.files, out=out, one_to_one="--one-to-one" in job.command(Path(out))
        )
        return sum(job.errors(Path(out, "links.csv"))[:2]) + 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    jobs = [Job(folder) for folder in parser.parse_args().folders]
    before = np.array([errors(job) for job in jobs])
    print("| Constant | Halved | Doubled |\n|---|---|---|")
    for module, names in CONSTANTS.items():
        for name in names.split():
            cells = []
            for factor in (0.5, 2):
                with changed(module, name, factor):
                    moved = np.log([errors(job) for job in jobs] / before)
                most = np.abs(moved).argmax()
                cells.append(
                    f"{np.exp(moved.mean()):.2f} ({jobs[most].folder.name} {np.exp(moved[most]):.2f})"
                )
            print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
