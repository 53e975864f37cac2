"""Errors of the three methods under default settings, beside Splink's.

    python -m benchmarks.accuracy [FOLDER ...] [--splink PYTHON]

An error is a false link or a missed link. Labels are simulated from the truth. With no folder, people are
invented by `linkage.pipeline.synthetic`.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.jobs import Job, timed
from linkage.pipeline.decide.labels import read_pairs
from linkage.pipeline.decide.links import decide, queue_order
from linkage.pipeline.model.retrain import retrain
from linkage.pipeline.shared.results import Labels, Zone
from linkage.pipeline.shared.stored import open_run
from linkage.pipeline.spec import Method
from linkage.pipeline.store.outputs import write_results
from linkage.pipeline.synthetic import write_people

LABELS, LEAST_BIN = 500, 200


def measure(job: Job, scratch: Path, splink: Path | None) -> dict[str, str]:
    errors, precision = {}, {}
    for method in Method:
        timed(job.command(scratch / method, "--method", method))
        false, missed, right = job.errors(scratch / method / "links.csv")
        errors[method.value], precision[f"{method} PPV"] = (
            false + missed,
            f"{right / max(right + false, 1):.2%}",
        )
    details = weighted_details(job, scratch)
    errors[f"weighted, {LABELS} labels"] = sum(job.errors(scratch / "links.csv")[:2])
    errors["weighted, encoded"] = encoded_errors(job, scratch)
    if splink is None:
        return {name: f"{count:,}" for name, count in errors.items()} | precision | details
    timed(job.splink(splink, scratch / "splink.csv"))
    theirs = sum(job.errors(scratch / "splink.csv")[:2])
    shown = {name: f"{count:,} ({count / theirs:.2f})" for name, count in errors.items()}
    return {"Splink": f"{theirs:,}"} | shown | precision | details


def weighted_details(job: Job, scratch: Path) -> dict[str, str]:
    """Also leaves in `scratch` the links as they stand once the head of the queue is labelled."""
    run = open_run(scratch / Method.WEIGHTED)
    truth = read_pairs(run, job.folder / "truth.csv", truth=True)
    found, decisions = run.candidates.find(truth.row_a, truth.row_b), decide(run, run.cutoffs)
    true = np.isin(decisions.candidate, found)
    head = queue_order(decisions)[:LABELS]
    labels = Labels(decisions.row_a[head], decisions.row_b[head], true[head])
    write_results(run, decide(run, run.cutoffs, labels, retrain(run, labels)), scratch, labels)

    dubious = decisions.zone == Zone.DUBIOUS
    fifths = [dubious & (np.minimum(decisions.probability // 0.2, 4) == fifth) for fifth in range(5)]
    gaps = [abs(true[f].mean() - decisions.probability[f].mean()) for f in fifths if f.sum() >= LEAST_BIN]
    return {
        "true links among candidates": f"{(found >= 0).mean():.2%}",
        "match zone PPV": f"{true[decisions.zone == Zone.MATCH].mean():.2%}",
        "dubious share of B": f"{dubious.sum() / run.count_b:.1%}",
        "worst calibration gap": f"{max(gaps):.2f}" if gaps else "",
    }


def encoded_errors(job: Job, scratch: Path) -> int:
    pareia, spec, key = job.command(scratch)[:3], scratch / Method.WEIGHTED / "spec.toml", scratch / "key"
    timed([*pareia, "key", "--out", key])
    files = [scratch / f"{side}.parquet" for side in "ab"[: len(job.files)]]
    for plain, file in zip(job.files, files, strict=True):
        timed(
            [*pareia, "encode", plain, "--spec", spec, "--key-file", key, "--side", file.stem, "--out", file]
        )
    timed(job.command(scratch / "encoded", files=files))
    return sum(job.errors(scratch / "encoded" / "links.csv")[:2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--splink", type=Path, metavar="PYTHON", help="an interpreter that has Splink")
    options, columns = parser.parse_args(), {}
    for folder in options.folders or [None]:
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            if folder is None:
                write_people(scratch, 200_000, 40_000)
            job = Job(folder or scratch)
            columns[folder.name if folder else "invented"] = measure(job, scratch, folder and options.splink)
    print("| | " + " | ".join(columns) + " |\n|" + "---|" * (len(columns) + 1))
    for row in next(iter(columns.values())):
        print(f"| {row} | " + " | ".join(column[row] for column in columns.values()) + " |")


if __name__ == "__main__":
    main()
