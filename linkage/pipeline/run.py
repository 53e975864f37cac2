"""Links two files, or deduplicates one: read, plan, compare, rescue, examine, rank, write."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from compute import Device, DeviceError, DeviceShare, backend_of, choose_devices, share_work
from compute.jit import on_compile
from linkage.pipeline import shards
from linkage.pipeline.compare import Examined, Examiner, examine_all
from linkage.pipeline.encode import Encoded
from linkage.pipeline.encoded import Source, shared_spec
from linkage.pipeline.errors import InputError
from linkage.pipeline.finish import Facts, finish
from linkage.pipeline.keys import parse_keys
from linkage.pipeline.labels import locate, read_pair_file
from linkage.pipeline.plan import Plan, Preview, make_plan, preview_of, study
from linkage.pipeline.progress import Progress, Tracker
from linkage.pipeline.rank import rank
from linkage.pipeline.rescue import rescue
from linkage.pipeline.results import Array, Columns, Labels
from linkage.pipeline.rules import default_rules, parse_rules
from linkage.pipeline.shortlist import Pairs
from linkage.pipeline.spec import SIDES, Kind, Method, Side, Spec
from linkage.pipeline.spool import Spool, spool
from linkage.pipeline.store import STORE, StoredRun, write_batches
from linkage.pipeline.threads import ordered_map
from linkage.pipeline.workspace import file_digest, workspace

__all__ = ["Executor", "Preview", "Progress", "link", "preview"]

# Has `shards.link_shard(folder, shard)` called for each shard, anywhere that sees the folder, and yields
# each shard's number as it is finished.
Executor = Callable[[Path, list[int]], Iterator[int]]
# When B is far the larger, most of its records have no partner, and their poorest candidates are dropped.
_MOST_PAIRS, _HIGHEST_FLOOR = 4_000_000, 7000


def preview(a: Source, b: Source | None, spec: Spec) -> Preview:
    """The blocking keys of a run and their cost. Reads both files."""
    spec = _settled(a, b, spec)
    with tempfile.TemporaryDirectory() as folder:
        studied = study(*_read(a, b, spec, Path(folder), Tracker(), keep=False))
    return preview_of(make_plan(spec, studied), studied)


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
    spec, track = _settled(a, b, spec), Tracker(progress)
    label_file = read_pair_file(labels) if isinstance(labels, Path) else None
    try:
        devices = choose_devices("cpu" if executor else backend)
        with workspace(out, spec, [a, b or a]) as work, on_compile(track.compiling):
            digests = [file_digest(source.path) for source in (a, b or a)]
            spools = _read(a, b, spec, work, track)

            track.start("plan")
            studied = study(*spools)
            plan = make_plan(spec, studied)
            foreseen = preview_of(plan, studied)
            track.warn(foreseen.warnings)
            streamed, other = spools if plan.streamed == "a" else spools[::-1]
            held = Encoded.join(
                list(ordered_map(lambda shard: other.encode(other.records(shard)), other.shards))
            )

            track.start("compare")
            plan, found = _compare(plan, streamed, held, devices, executor, split, track)

            track.start("rescue")
            rescued = rescue(plan, streamed, held, found, devices, track.advance)

            track.start("examine")
            known = _locate(label_file, spools) if label_file is not None else labels
            known = _in_order(known if isinstance(known, Labels) else Labels.none(), held, spec)
            pairs, new = _union(plan, found, rescued.pairs, known)
            examiner = Examiner(plan.spec, studied, streamed.encoded)
            examined = _examine(plan, examiner, spools, held, pairs, track)

            track.start("model")
            ranked = rank(plan, studied, examined, examiner)

            track.start("write")
            filters = plan.scored(held) if spec.dedupe else None
            inputs = [
                (source.name, digest.result()) for source, digest in zip((a, b or a), digests, strict=True)
            ]
            facts = Facts(inputs, spools, foreseen, rescued, new, backend_of(devices), track)
            return finish(out, work, _with_layouts(plan.spec, spools), ranked, filters, known, facts)
    except DeviceError as error:
        raise InputError("%(cause)s", cause=str(error)) from None


def _settled(a: Source, b: Source | None, spec: Spec) -> Spec:
    """Refuse what is wrong with a spec before any file is read."""
    plain = spec
    spec = replace(shared_spec(a, b, spec), dedupe=b is None, one_to_one=spec.one_to_one and b is not None)
    if not plain.fields and not plain.key_a and shared_spec(a, b, plain) is plain:
        raise InputError("The spec names no field to compare, and no shared key.")
    if spec.method is Method.RULES:
        spec = replace(spec, rules=spec.rules or default_rules(spec))
        parse_rules(spec)
    parse_keys(spec)
    return spec


def _read(
    a: Source, b: Source | None, spec: Spec, work: Path, track: Tracker, keep: bool = True
) -> tuple[Spool, Spool]:
    track.start("read")
    if b is None:
        only = spool(a, spec, "b", work, lambda: track.advance(a.fraction_read), keep=keep)
        return only, only
    sizes = [source.path.stat().st_size + 1 if source.path else 1 for source in (a, b)]

    def advance() -> None:
        track.advance(float(np.average([a.fraction_read, b.fraction_read], weights=sizes)))

    a.fraction_read = b.fraction_read = 0
    # The smaller file first, so that a fault in it shows at once.
    order: list[tuple[Side, Source]] = [("a", a), ("b", b)][:: 1 if sizes[0] < sizes[1] else -1]  # type: ignore[assignment]
    spools = {side: spool(source, spec, side, work, advance, keep=keep) for side, source in order}
    return spools["a"], spools["b"]


def _compare(
    plan: Plan, streamed: Spool, held: Encoded, devices: list[Device], executor: Executor | None,
    split: Sequence[float] | None, track: Tracker,
) -> tuple[Plan, Pairs]:  # fmt: skip
    comparer = shards.make_comparer(plan, streamed, held)
    if plan.streamed == "b" and streamed.rows > max(_MOST_PAIRS // 4, 4 * len(held)):
        sample = streamed.encode(streamed.records("sample"))
        scores = np.sort(comparer.shortlist(devices[0], sample, 0)[0].score)[::-1]
        room = max(_MOST_PAIRS, 4 * len(held)) * len(sample) // streamed.rows
        highest = min(_HIGHEST_FLOOR, plan.spec.lower or _HIGHEST_FLOOR)
        plan = replace(plan, floor=max(plan.floor, min(int(scores[room:].max(initial=0)), highest)))
        comparer = replace(comparer, plan=plan)

    waiting = [shard for shard in streamed.shards if not shards.found_path(streamed.folder, shard).exists()]
    done = set(streamed.shards) - set(waiting)

    def finished(shard: int, shares: list[DeviceShare] | None = None) -> None:
        done.add(shard)
        track.advance(len(done) / len(streamed.shards), shares)

    if executor:
        shards.publish(comparer)
        for shard in executor(streamed.folder, waiting):
            finished(shard)
    else:
        share_work(devices, waiting, comparer.compare, finished, split)
    found = (shards.read_found(streamed.folder, shard) for shard in streamed.shards)
    return plan, shards.merge(plan, found, len(held))


def _locate(file: pa.Table, spools: tuple[Spool, Spool]) -> Labels:
    import pyarrow.compute as pc

    ids = pa.concat_arrays([file[f"id_{side}"].combine_chunks() for side in SIDES])
    records = {
        side: pa.Table.from_batches(b.filter(pc.is_in(b["id"], ids)) for b in each.all_for_store())
        for side, each in zip(SIDES, spools, strict=True)
    }
    pairs = locate(file, records, spools[0].spec.dedupe)
    if len(unknown := np.flatnonzero((pairs.row_a < 0) | (pairs.row_b < 0))):
        raise InputError(
            "Pair %(number)s of the label file has an id that no record has.", number=int(unknown[0]) + 1
        )
    return pairs.settled()


def _in_order(labels: Labels, held: Encoded, spec: Spec) -> Labels:
    """Within one file, a pair's earlier record is its A record."""
    if not spec.dedupe:
        return labels
    labels = labels.take(np.flatnonzero(labels.row_a != labels.row_b))
    rows = np.sort([labels.row_a, labels.row_b], axis=0)
    return Labels(*np.where(held.tie[rows[0]] <= held.tie[rows[1]], rows, rows[::-1]), labels.match)


def _union(plan: Plan, found: Columns, rescued: Columns, labels: Labels) -> tuple[Columns, Columns]:
    """All pairs, sorted by the streamed row; and those that only the rescue found.

    A pair that a person labelled is always a candidate, so that their decision holds.
    """
    turn = 1 if plan.streamed == "a" else -1

    def packed(pairs: Columns) -> Array:
        first, second = [pairs.row_a, pairs.row_b][::turn]
        return np.sort(first.astype(np.int64) << 32 | second)

    def unpacked(codes: Array) -> Columns:
        return Columns(*[(codes >> 32).astype(np.int32), codes.astype(np.int32)][::turn])

    blocked, searched = packed(found), packed(rescued)
    new = searched[np.append(blocked, -1)[np.searchsorted(blocked, searched)] != searched]
    codes = np.sort(np.concatenate([blocked, new, packed(labels)]), kind="stable")
    return unpacked(codes[np.diff(codes, prepend=-1) != 0]), unpacked(new)


def _examine(
    plan: Plan, examiner: Examiner, spools: tuple[Spool, Spool], held: Encoded, pairs: Columns, track: Tracker
) -> Examined:
    """Also keeps, for the finished run, all of B and the A records that are candidates."""
    a, b = spools
    store, pieces = a.folder / STORE, []
    store.mkdir(exist_ok=True)

    def used() -> Iterator[pa.RecordBatch]:
        for examined, records in examine_all(
            examiner, plan, a if plan.streamed == "a" else b, held, pairs, track.advance
        ):
            pieces.append(examined)
            yield records

    batches = {"a": used(), "b": b.all_for_store()}
    if plan.streamed == "b":
        for _ in batches["a"]:
            pass
        batches["a"] = a.all_for_store()
    for side in "ab"[plan.spec.dedupe :]:
        first = next(batches[side])
        write_batches(store / f"{side}.arrow", first.schema, chain([first], batches[side]))
    return Examined.join(pieces)


def _with_layouts(spec: Spec, spools: tuple[Spool, Spool]) -> Spec:
    a, b = (each.survey.layouts for each in spools)
    fields = (
        replace(f, layout_a=a.get(f.name), layout_b=b.get(f.name)) if f.kind is Kind.DATE else f
        for f in spec.fields
    )
    return replace(spec, fields=tuple(fields))
