"""Writes a run's store, summary and CSV files, and moves them into place together."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np

from linkage.pipeline.decide.links import decide
from linkage.pipeline.decide.rank import Ranked
from linkage.pipeline.encode.files import Source
from linkage.pipeline.encode.spool import Spool
from linkage.pipeline.kinds import part_names, traits_of
from linkage.pipeline.model.retrain import retrain
from linkage.pipeline.plan.costs import Preview
from linkage.pipeline.plan.plan import Plan
from linkage.pipeline.read import Table
from linkage.pipeline.search.rescue import Rescue
from linkage.pipeline.shared.durable import seal
from linkage.pipeline.shared.files import write_arrays, write_json, write_text
from linkage.pipeline.shared.progress import Tracker
from linkage.pipeline.shared.results import Array, BlockingLoss, Decisions, Labels, Reason
from linkage.pipeline.shared.stored import FORMAT_VERSION, SPEC, STORE, SUMMARY, StoredRun, open_run
from linkage.pipeline.spec import Method, Side, Spec, to_toml
from linkage.pipeline.store.out_folder import move_in
from linkage.pipeline.store.outputs import write_reports, write_results
from linkage.pipeline.version import VERSION


class Input(NamedTuple):
    name: str
    sha256: str | None
    unused: list[str]  # columns


def unused_columns(source: Source, spec: Spec, side: Side) -> list[str]:
    return (
        [name for name in source.columns if name not in spec.columns(side)]
        if isinstance(source, Table)
        else []
    )


@dataclass(frozen=True)
class Facts:
    """What the summary tells of how the run went."""

    inputs: list[Input]
    spools: tuple[Spool, Spool]
    plan: Plan
    blocking: Preview
    rescue: Rescue
    backend: str
    track: Tracker


def finish(out: Path, ranked: Ranked, filters: Array | None, labels: Labels, facts: Facts) -> StoredRun:
    spec, work = _with_layouts(facts.plan.spec, facts.spools), facts.spools[0].folder
    arrays = ranked.candidates.arrays() | {f"labels-{name}": array for name, array in labels.arrays().items()}
    extras = {"effects": ranked.effects, "filters": filters, "copies": ranked.copies}
    write_arrays(work / STORE, arrays | {name: array for name, array in extras.items() if array is not None})
    for folder in (work, work / STORE):
        write_text(folder / SPEC, to_toml(spec))

    summary = _summary(spec, ranked, facts)
    run = StoredRun(work, spec, summary, ranked.candidates)
    decisions = decide(run, run.cutoffs, labels, retrain(run, labels))
    links = write_results(run, decisions, work, labels)
    summary["counts"] |= decisions.counts(run.count_b) | {"links": links, "labels": len(labels)}
    summary["counts"]["copies"] = write_reports(run, decisions, work, labels)
    summary |= _blocking_loss(ranked, decide(run, run.cutoffs) if len(labels) else decisions, facts)
    for table in work.glob("*.csv"):
        seal(table)
    facts.track.lap()
    write_json(work / SUMMARY, summary | {"seconds": facts.track.seconds})
    move_in(work, out, spec.dedupe)
    return open_run(out)


def _summary(spec: Spec, ranked: Ranked, facts: Facts) -> dict[str, Any]:
    (a, b), traits, weights = facts.spools, traits_of(spec), ranked.weights
    parts = part_names(traits) if spec.method is Method.WEIGHTED else ["whole"]
    return {
        "format": FORMAT_VERSION,
        "method": spec.method,
        "encoded": a.encoded,
        "inputs": [each._asdict() for each in facts.inputs],
        "counts": {
            "records_a": a.rows,
            "records_b": b.rows,
            "comparisons": facts.blocking.comparisons,
            "candidates": len(ranked.candidates),
            "copies": 0,
            "vetoed": int(np.count_nonzero(ranked.candidates.reason == Reason.VETOED)),
        },
        "floor": facts.plan.floor,
        "cutoffs": asdict(ranked.cutoffs),
        "scoring": {
            "parts": parts,
            "weights": weights.weights.tolist(),
            "least": weights.least,
            "swap": weights.swap,
        },
        "model": None if ranked.effects is None else {"traits": [trait.name for trait in traits]},
        "cannot_be": [{"rule": asdict(words), "factor": round(factor, 1)} for words, factor in ranked.rules],
        "blocking": [asdict(key) for key in facts.blocking.keys],
        "warnings": [asdict(warning) for warning in facts.blocking.warnings],
        "backend": facts.backend,
        "devices": [asdict(share) for share in facts.track.now.devices],
        "versions": {"pareia": VERSION, "numba": numba.__version__, "numpy": np.__version__},
    }


def _with_layouts(spec: Spec, spools: tuple[Spool, Spool]) -> Spec:
    a, b = ({name: habits.get("layout") for name, habits in each.survey.habits.items()} for each in spools)
    fields = (
        replace(f, layout_a=a.get(f.name) or f.layout_a, layout_b=b.get(f.name) or f.layout_b)
        for f in spec.fields
    )
    return replace(spec, fields=tuple(fields))


def _blocking_loss(ranked: Ranked, automatic: Decisions, facts: Facts) -> dict[str, Any]:
    """What the rescue found; and, for capture-recapture, how many links share 0 to 4 blocking keys."""
    links = automatic.candidate[automatic.linked]
    links = links[~ranked.candidates.keyed[links]]
    searched = int(np.count_nonzero(facts.rescue.searched))
    loss = BlockingLoss(facts.rescue.eligible, searched, int(ranked.rescued[links].sum()))
    shared = np.bincount(ranked.blocks[links], minlength=5)[:5].tolist()
    return {
        "rescue": asdict(loss) | {"lost": loss.lost},
        "recapture": {"keys": len(facts.plan.keys), "links": shared},
    }
