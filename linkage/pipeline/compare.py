"""Looks closely at the shortlisted pairs: the Dice of each part and field, and the model's evidence."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from compute import Weights, choose_devices
from linkage.pipeline.encode import Encoded
from linkage.pipeline.evidence import compare_traits
from linkage.pipeline.frequencies import name_shares
from linkage.pipeline.plan import Plan, Study
from linkage.pipeline.results import Array, Columns
from linkage.pipeline.spec import Kind, Method, Spec
from linkage.pipeline.spool import Spool
from linkage.pipeline.store import StoredRun
from linkage.pipeline.strangers import Strangers, study_strangers
from linkage.pipeline.threads import ordered_map
from linkage.pipeline.traits import Role, Trait

_RANDOM_PAIRS = 30_000
_AT_ONCE = 1 << 15


@dataclass(frozen=True)
class Examined(Columns):
    tie_a: Array
    tie_b: Array
    keyed: Array
    dice: Array  # int16[pairs, parts]: -1 where either side is missing
    similarity: Array  # the same by field
    whole: Array  # the Dice of the whole filters, unless the method is `weighted`
    commonness: Array
    levels: Array  # see evidence.py; no columns unless the method is `weighted`
    ratios: Array


def score_pairs(a: Array, b: Array, weights: Weights) -> Array:
    """The score of each row of `a` with the same row of `b`."""
    rows = np.arange(len(a), dtype=np.int32)
    return choose_devices("cpu", 1)[0].scorer(a, weights)(b, rows, rows, 0)


def score_stored(run: StoredRun, rows_a: Array, rows_b: Array) -> Array:
    """Any pairs of a deduplicated file, candidates or not."""
    filters, scoring = run.array("filters"), run.summary["scoring"]
    if not filters.size:
        return np.full(len(rows_a), 10_000, np.int16)
    weights = Weights(
        np.array(scoring["weights"]), scoring["least"], scoring["swap"] and tuple(scoring["swap"])
    )
    return choose_devices("cpu", 1)[0].scorer(filters, weights)(filters, rows_b, rows_a, 0)


def _dice(a: Array, b: Array) -> Array:
    """Of filters uint64[..., words]; -1 where either is empty."""
    flat_a, flat_b = (filters.reshape(-1, 1, filters.shape[-1]) for filters in (a, b))
    dice = score_pairs(flat_a, flat_b, Weights(np.ones(1, np.int32))).reshape(a.shape[:-1])
    return np.where(((a[..., 0] | a[..., -1]) != 0) & ((b[..., 0] | b[..., -1]) != 0), dice, -1)


class Examiner:
    def __init__(self, spec: Spec, studied: Study, concealed: bool) -> None:
        self._spec, self._studied, self.concealed = spec, studied, concealed
        self._modelled = spec.method is Method.WEIGHTED and bool(studied.traits)
        self.strangers: Strangers | None = None
        if self._modelled:
            rng = np.random.default_rng(0)
            size = min(_RANDOM_PAIRS, len(studied.a) * len(studied.b))
            rows = [rng.integers(len(sample), size=size) for sample in (studied.a, studied.b)]
            random = self.examine(studied.a, studied.b, Columns(*rows), Columns(*rows))
            self.strangers = study_strangers(studied.traits, random.levels, random.ratios, studied.a.words)

    def examine(self, a: Encoded, b: Encoded, places: Columns, rows: Columns) -> Examined:
        """`places` are the pairs' places in `a` and `b`, and `rows` their rows in the files."""
        traits, shares, in_a, in_b = (
            self._studied.traits,
            self._studied.frequencies,
            places.row_a,
            places.row_b,
        )
        parts_a, parts_b, words_b = a.parts.take(in_a, 0), b.parts.take(in_b, 0), b.words.take(in_b, 0)
        dice = _dice(parts_a, parts_b)
        similarity = _similarity(self._spec, traits, parts_a, parts_b, dice)
        named = bool(traits) and traits[0].role is Role.NAME
        levels, ratios = np.empty((len(rows), 0), np.uint8), np.empty((len(rows), 0), np.float32)
        whole = np.zeros(len(rows), np.int16)
        if self._modelled:
            content_a, content_b = a.content[in_a], b.content[in_b]
            own_b = (shares.sampled.of(content_b) > 0) & (content_a != content_b)
            own = np.column_stack([shares.sampled.of(content_a) > 0, own_b])
            levels, ratios = compare_traits(
                traits, shares, a.words.take(in_a, 0), words_b, dice, own, self.concealed
            )
            if self.strangers:
                self.strangers.complete(levels, ratios)
            if named:
                crossed = _dice(parts_a[:, 1::-1], parts_b[:, :2])
                swapped = (crossed.min(axis=1) >= 0) & (
                    crossed[:, 0] + crossed[:, 1] > dice[:, 0] + dice[:, 1]
                )
                dice[swapped, :2] = crossed[swapped]
        else:
            whole = score_pairs(a.whole[in_a, None], b.whole[in_b, None], Weights(np.ones(1, np.int32)))
        commonness = (
            name_shares(shares, words_b, traits[0]) if named else np.full(len(rows), np.nan, np.float32)
        )
        keyed = (a.key[in_a] == b.key[in_b]) & (b.key[in_b] != 0)
        ties = a.tie[in_a], b.tie[in_b]
        return Examined(
            rows.row_a, rows.row_b, *ties, keyed, dice, similarity, whole, commonness, levels, ratios
        )


def _similarity(spec: Spec, traits: tuple[Trait, ...], a: Array, b: Array, dice: Array) -> Array:
    similarity = np.full((len(dice), len(spec.fields)), -1, np.int16)
    for trait in traits:
        for field in trait.fields:
            if not trait.is_name or field.kind is Kind.GIVEN_NAME:
                found = dice[:, trait.part]
            elif field.kind in (Kind.MIDDLE_NAME, Kind.SURNAME):
                found = dice[:, trait.part + 1]
            else:
                found = _dice(*(parts[:, trait.part] | parts[:, trait.part + 1] for parts in (a, b)))
            similarity[:, spec.fields.index(field)] = found
    return similarity


def examine_all(
    examiner: Examiner,
    plan: Plan,
    streamed: Spool,
    held: Encoded,
    pairs: Columns,
    advance: Callable[[float], None],
) -> Iterator[tuple[Examined, pa.RecordBatch]]:
    """Shard by shard, the pairs examined and the streamed records that they use. `pairs` is sorted by
    the streamed row."""
    streamed_rows = pairs.row_a if plan.streamed == "a" else pairs.row_b
    bounds = np.searchsorted(streamed_rows, np.array(streamed.starts, streamed_rows.dtype))

    def work(span: tuple[int, int, int]) -> tuple[Examined, pa.RecordBatch]:
        shard, start, end = span
        some = pairs.take(np.arange(start, end))
        rows, places = np.unique(streamed_rows[start:end], return_inverse=True)
        records = streamed.records(shard).take(rows - streamed.starts[shard])
        encoded = streamed.encode(records)
        if plan.streamed == "a":
            examined = examiner.examine(encoded, held, Columns(places, some.row_b), some)
        else:
            examined = examiner.examine(held, encoded, Columns(some.row_a, places), some)
        return examined, streamed.for_store(records, rows)

    spans = []
    for shard in streamed.shards:
        # Cut between records, so that none is kept twice.
        cuts = np.searchsorted(streamed_rows, streamed_rows[bounds[shard] : bounds[shard + 1] : _AT_ONCE])
        cuts = np.unique(np.append(cuts, bounds[shard + 1]))
        spans += [(shard, int(start), int(end)) for start, end in zip(cuts[:-1], cuts[1:], strict=True)]
    for done, result in enumerate(ordered_map(work, spans or [(0, 0, 0)]), 1):
        advance(done / max(len(spans), 1))
        yield result
