"""Links two files, or deduplicates one: read, plan, compare, rescue, examine, rank, write."""

import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from compute import Device, DeviceError, backend_of, check_split, choose_devices
from compute.jit import on_compile
from linkage.pipeline.decide.labels import labels_by_row, read_pair_file
from linkage.pipeline.decide.rank import rank
from linkage.pipeline.decide.rules import default_rules, parse_rules
from linkage.pipeline.encode.files import EncodedFile, Source, shared_spec
from linkage.pipeline.encode.fillers import without_fillers
from linkage.pipeline.encode.spool import Spool, spool
from linkage.pipeline.errors import DamageError, InputError
from linkage.pipeline.examine.equivalents import equivalents
from linkage.pipeline.examine.examiner import Examiner
from linkage.pipeline.examine.pairs import examine_all, gather
from linkage.pipeline.kinds import aspects_of, graded_fields
from linkage.pipeline.kinds.requirement import with_requirements
from linkage.pipeline.model.classes import prior_model
from linkage.pipeline.model.judge import plausible
from linkage.pipeline.plan.costs import Preview, preview_of
from linkage.pipeline.plan.keys import parse_keys
from linkage.pipeline.plan.other_subject import suggestions
from linkage.pipeline.plan.plan import make_plan
from linkage.pipeline.plan.study import Study, study
from linkage.pipeline.search.again import search_again
from linkage.pipeline.search.rescue import rescue
from linkage.pipeline.search.shortlist import Pairs
from linkage.pipeline.search.stream import Executor, Search, compare_all
from linkage.pipeline.shared.progress import Progress, Tracker
from linkage.pipeline.shared.results import Columns, Labels, Reason
from linkage.pipeline.shared.stored import StoredRun
from linkage.pipeline.spec import SIDES, Method, Side, Spec
from linkage.pipeline.store.finish import Facts, Input, finish, unused_columns
from linkage.pipeline.store.out_folder import OUTPUTS
from linkage.pipeline.store.workspace import file_digest, workspace


def preview(a: Source, b: Source | None, spec: Spec) -> Preview:
    """The blocking keys of a run and their cost. Reads both files."""
    spec = _settled(a, b, spec)
    with tempfile.TemporaryDirectory() as folder:
        studied = study(*_read(_Job(a, b, spec), Path(folder), keep=False))
    return preview_of(make_plan(studied), studied)


def link(
    a: Source,
    b: Source | None,
    spec: Spec,
    out: Path,
    *,
    backend: str = "auto",
    labels: Labels | Path | None = None,
    progress: Callable[[Progress], None] | None = None,
    executor: Executor | None = None,
    split: Sequence[float] | None = None,
) -> StoredRun:
    """Without `b`, deduplicates `a`. A stopped run, started again with the same `out`, keeps its shards."""
    spec, track, sources = _settled(a, b, spec), Tracker(progress), [a, b or a]
    read = [*(source.path for source in sources), labels]
    if {path.resolve() for path in read if isinstance(path, Path)} & {out.resolve() / n for n in OUTPUTS}:
        raise InputError("The run would overwrite one of its own inputs. Rename that file.")
    given_labels = read_pair_file(labels) if isinstance(labels, Path) else labels
    try:
        devices = choose_devices("cpu" if executor else backend)
        check_split(devices, None if executor else split)
        with workspace(out, spec, sources) as work, on_compile(track.compiling):
            job = _Job(a, b, spec, given_labels, devices, executor, split, track)
            with suppress(DamageError):
                return _perform(job, work, out)
            # A shard was damaged while the run went on. Resuming finds which, and makes it again.
            return _perform(job, work, out)
    except DeviceError as error:
        raise InputError("%(cause)s", cause=str(error)) from None


@dataclass(frozen=True)
class _Job:
    a: Source
    b: Source | None
    spec: Spec
    labels: Labels | pa.Table | None = None
    devices: list[Device] = field(default_factory=list)
    executor: Executor | None = None
    split: Sequence[float] | None = None
    track: Tracker = field(default_factory=Tracker)


def _perform(job: _Job, work: Path, out: Path) -> StoredRun:
    spec, track, devices, sources = job.spec, job.track, job.devices, [job.a, job.b or job.a]
    with ThreadPoolExecutor(1) as aside:
        spools = _read(job, work)

        track.start("plan")
        digests = {path: file_digest(path) for path in {source.path for source in sources}}
        spools, about_keys = without_fillers(spools, sources)
        studied = study(*spools)
        plan, spools = make_plan(studied), studied.spools
        encoding = aside.submit(spools[plan.streamed == "a"].encode_all)
        foreseen = preview_of(plan, studied)
        foreseen.warnings.extend(about_keys)
        track.warn(foreseen.warnings)
        search = Search(plan, spools, encoding.result(), devices, track, job.executor, job.split)
        known = labels_by_row(job.labels, spools, search.held)

        track.start("compare")
        plan, found = compare_all(search)

        track.start("rescue")
        search = replace(search, plan=plan)
        examining = aside.submit(_examiner, search, studied, found)
        twice = spec.method is Method.WEIGHTED and studied.traits and spec.rescue != 0
        again: list[Columns] = [search_again(search, studied, found)] if twice else []
        rescued = rescue(search, found)

        track.start("examine")
        examiner = examining.result()
        pairs, prior = gather(plan.streamed, found, again, rescued.pairs, known), None
        if examiner.modelled:
            population = max(studied.count_a / (1 + spec.dedupe), 1)
            prior = prior_model(aspects_of(studied.traits), examiner.strangers.shares, population)
        examined = examine_all(examiner, search, pairs, partial(plausible, prior) if prior else None)
        filters = plan.scored(search.held) if spec.dedupe else None
        del encoding, search, found, again, pairs

        track.start("model")
        ranked = rank(plan, studied, examined, prior)

        track.start("write")
        matches = int(
            np.sum(
                (ranked.candidates.score >= ranked.cutoffs.upper) & (ranked.candidates.reason == Reason.NONE)
            )
        )
        foreseen.warnings.extend(suggestions(sources, spec, matches, min(each.rows for each in spools), work))
        track.warn(foreseen.warnings)
        inputs = [
            Input(source.name, digests[source.path].result(), unused_columns(source, spec, side))
            for side, source in zip(SIDES, sources, strict=True)
        ]
        facts = Facts(inputs, spools, plan, foreseen, rescued, backend_of(devices), track)
        return finish(out, ranked, filters, known, facts)


def _examiner(search: Search, studied: Study, found: Pairs) -> Examiner:
    return Examiner(search.plan, studied, search.streamed.encoded, equivalents(search, found))


def _settled(a: Source, b: Source | None, spec: Spec) -> Spec:
    """Refuse what is wrong with a spec before any file is read."""
    spec = replace(shared_spec(a, b, spec), dedupe=b is None, one_to_one=spec.one_to_one and b is not None)
    spec = with_requirements(spec)
    if not graded_fields(spec) and not spec.key_a and not isinstance(a, EncodedFile):
        raise InputError("The spec names no field to compare, and no shared key.")
    if spec.method is Method.RULES:
        spec = replace(spec, rules=spec.rules or default_rules(spec))
        parse_rules(spec)
    parse_keys(spec)
    return spec


def _read(job: _Job, work: Path, keep: bool = True) -> tuple[Spool, Spool]:
    a, b, spec, track = job.a, job.b, job.spec, job.track
    track.start("read")
    sources: dict[Side, Source] = {"a": a} if b is None else {"a": a, "b": b}
    sizes = {side: source.path.stat().st_size + 1 if source.path else 1 for side, source in sources.items()}
    for source in sources.values():
        source.fraction_read = 0

    def advance() -> None:
        track.advance(
            float(np.average([s.fraction_read for s in sources.values()], weights=[*sizes.values()]))
        )

    # The smaller file first, so that a fault in it shows at once.
    order = sorted(sizes, key=lambda side: sizes[side])
    spools = {side: spool(sources[side], spec, side, work, advance, keep=keep) for side in order}
    return spools["a"], spools.get("b", spools["a"])
