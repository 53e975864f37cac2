"""Writes a run's store, summary and CSV files, and moves them into place together."""

import shutil
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numba
import numpy as np

from linkage.pipeline.decide import decide, queue_order
from linkage.pipeline.outputs import write_results
from linkage.pipeline.plan import Preview
from linkage.pipeline.progress import Tracker
from linkage.pipeline.rank import Ranked
from linkage.pipeline.rescue import Rescue
from linkage.pipeline.results import Array, BlockingLoss, Columns, Decisions, Labels, Zone
from linkage.pipeline.retrain import retrain
from linkage.pipeline.spec import Method, Spec, to_toml
from linkage.pipeline.spool import Spool
from linkage.pipeline.store import (
    FORMAT_VERSION,
    SPEC,
    STORE,
    SUMMARY,
    StoredRun,
    open_run,
    write_arrays,
    write_json,
)
from linkage.pipeline.traits import traits_of

_OUTPUTS = (SPEC, "links.csv", "dubious.csv", "clusters.csv", SUMMARY)


@dataclass(frozen=True)
class Facts:
    """What the summary tells of how the run went."""

    inputs: list[tuple[str, str | None]]  # each file's name and SHA-256
    spools: tuple[Spool, Spool]
    blocking: Preview
    rescue: Rescue
    only_rescued: Columns
    backend: str
    track: Tracker


def finish(
    out: Path, work: Path, spec: Spec, ranked: Ranked, filters: Array | None, labels: Labels, facts: Facts
) -> StoredRun:
    arrays = ranked.candidates.arrays() | {f"labels-{name}": array for name, array in labels.arrays().items()}
    extras = {"effects": ranked.effects, "filters": filters}
    write_arrays(work / STORE, arrays | {name: array for name, array in extras.items() if array is not None})
    (work / SPEC).write_text(to_toml(spec), encoding="utf-8")

    summary = _summary(spec, ranked, facts)
    run = StoredRun(work, spec, summary, ranked.candidates)
    decisions = decide(run, run.cutoffs, labels, retrain(run, labels))
    links = write_results(run, decisions, work, labels)
    summary["counts"] |= _counts(decisions, run.count_b) | {"links": links, "labels": len(labels)}
    found = np.isin(
        run.candidates.find(facts.only_rescued.row_a, facts.only_rescued.row_b),
        decisions.candidate[decisions.linked],
        kind="table",
    )
    loss = BlockingLoss(facts.rescue.eligible, int(np.count_nonzero(facts.rescue.searched)), int(found.sum()))
    facts.track.lap()
    write_json(
        work / SUMMARY,
        summary | {"rescue": asdict(loss) | {"lost": loss.lost}, "seconds": facts.track.seconds},
    )

    # Without its summary the folder is no run, so a crash here cannot leave a mixture of two.
    for name in reversed(_OUTPUTS):
        (out / name).unlink(missing_ok=True)
    shutil.rmtree(out / STORE, ignore_errors=True)
    (work / STORE).chmod(0o700)
    for name in (STORE, *_OUTPUTS):
        if (work / name).exists():
            (work / name).rename(out / name)
    return open_run(out)


def _summary(spec: Spec, ranked: Ranked, facts: Facts) -> dict[str, Any]:
    (a, b), traits, weights = facts.spools, traits_of(spec), ranked.weights
    parts = (
        [part for trait in traits for part in trait.parts] if spec.method is Method.WEIGHTED else ["whole"]
    )
    return {
        "format": FORMAT_VERSION,
        "method": spec.method,
        "encoded": a.encoded,
        "inputs": [{"name": name, "sha256": digest} for name, digest in facts.inputs],
        "counts": {
            "records_a": a.rows, "records_b": b.rows, "comparisons": facts.blocking.comparisons,
            "candidates": len(ranked.candidates),
        },
        "cutoffs": asdict(ranked.cutoffs),
        "scoring": {"parts": parts, "weights": weights.weights.tolist(), "least": weights.least, "swap": weights.swap},
        "model": None if ranked.effects is None else {"traits": [trait.name for trait in traits]},
        "blocking": [asdict(key) for key in facts.blocking.keys],
        "warnings": [asdict(warning) for warning in facts.blocking.warnings],
        "backend": facts.backend,
        "devices": [asdict(share) for share in facts.track.now.devices],
        "versions": {"pareia": version("pareia"), "numba": numba.__version__, "numpy": np.__version__},
    }  # fmt: skip


def _counts(decisions: Decisions, count_b: int) -> dict[str, int]:
    """B records by zone; one with no candidate is a non-match."""
    match, dubious = (int(np.count_nonzero(decisions.zone == zone)) for zone in (Zone.MATCH, Zone.DUBIOUS))
    zones = {"match": match, "dubious": dubious, "non_match": count_b - match - dubious}
    return zones | {"awaiting_review": len(queue_order(decisions))}
