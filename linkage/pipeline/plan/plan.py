"""Settles, from a sample of each file, everything that the comparison of a shard depends on."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from compute import Weights
from linkage.pipeline.decide.assign import group_starts
from linkage.pipeline.encode.records import Encoded
from linkage.pipeline.encode.spool import Spool
from linkage.pipeline.errors import Message
from linkage.pipeline.model.weights import as_weights, information, swappable
from linkage.pipeline.plan.keys import (
    ALL_PAIRS,
    FEW_PAIRS,
    Key,
    KeyCost,
    Samples,
    choose_keys,
    parse_keys,
    show_key,
)
from linkage.pipeline.shared.frequencies import Frequencies, measure
from linkage.pipeline.shared.hashing import count, hash_rows
from linkage.pipeline.shared.results import Array
from linkage.pipeline.shared.stored import read_json, write_json
from linkage.pipeline.shared.threads import ordered_map
from linkage.pipeline.spec import TOP_SCORE, Cutoffs, Method, Side, Spec, from_dict, to_dict
from linkage.pipeline.traits import Trait, traits_of

PAPER_CUTOFFS = Cutoffs(8800, 9400)
# The more records A has, the more alike a pair must be to count for anything.
SMALL_FLOOR, LARGE_FLOOR, LARGE_FILE = 4500, 5500, 100_000
FLOOR_MARGIN = 800
FOLDED_CUTOFF = 7000
LARGE_BLOCK = 10_000_000
_COSTED = 25_000  # records of each sample on which keys are tried


@dataclass(frozen=True)
class Plan:
    spec: Spec
    streamed: Side  # the larger file; the other is held in memory
    keys: list[Key]
    weights: list[int]
    least: int
    floor: int  # a pair that scores less is no candidate
    search_all: bool  # the all-pairs search runs beside the keys

    @property
    def scoring(self) -> Weights:
        if self.spec.method is not Method.WEIGHTED:
            return Weights(np.ones(1, np.int32))
        return Weights(np.array(self.weights, np.int32), self.least, swappable(traits_of(self.spec)))

    @property
    def search_cutoff(self) -> int:
        """For the all-pairs search, which sees each record's whole filter."""
        return FOLDED_CUTOFF if self.spec.method is Method.WEIGHTED else self.floor

    def scored(self, records: Encoded) -> Array:
        return records.parts if self.spec.method is Method.WEIGHTED else records.whole[:, None]

    def save(self, folder: Path) -> None:
        write_json(folder / "plan.json", asdict(self) | {"spec": to_dict(self.spec)})


def load_plan(folder: Path) -> Plan:
    saved = read_json(folder / "plan.json")
    saved.update(spec=from_dict(saved["spec"]), keys=list(map(tuple, saved["keys"])))
    return Plan(**saved)


@dataclass(frozen=True)
class Study:
    """The samples, each of distinct records in a fixed order, and what they show."""

    traits: tuple[Trait, ...]  # none when the files hold whole filters only
    a: Encoded
    b: Encoded
    as_drawn: Samples  # with repeated records left in, for true costs
    keys: list[Key]
    frequencies: Frequencies
    present: Array  # for each part, the share of pairs that have it on both sides

    @property
    def count_a(self) -> int:
        return self.as_drawn.count_a

    @property
    def count_b(self) -> int:
        return self.as_drawn.count_b


@dataclass(frozen=True)
class Preview:
    spec: Spec  # with the blocking keys filled in
    keys: list[KeyCost]
    comparisons: int
    warnings: list[Message]


def study(a: Spool, b: Spool) -> Study:
    (from_a, atoms_a, people_a), *others = ordered_map(_sample, [a] if a is b else [a, b])
    from_b, atoms_b, people_b = others[0] if others else (from_a, atoms_a, people_a)
    traits = traits_of(a.spec) if from_a.words.size else ()
    # Keys are chosen for the distinct records, since no choice can make repeats cheaper.
    distinct = Samples(from_a.atoms[:, :_COSTED].copy(), from_b.atoms[:, :_COSTED].copy(), people_a, people_b)
    with ThreadPoolExecutor(1) as aside:
        frequencies = aside.submit(_frequencies, traits, from_a, from_b)
        given = a.spec.blocking and not a.spec.exhaustive
        keys = [] if not traits else parse_keys(a.spec) if given else choose_keys(traits, distinct)
    present = [(sample.parts[:_COSTED] != 0).any(axis=2).mean(axis=0) for sample in (from_a, from_b)]
    drawn = Samples(atoms_a, atoms_b, a.rows, b.rows)
    return Study(traits, from_a, from_b, drawn, keys, frequencies.result(), present[0] * present[1])


def _frequencies(traits: tuple[Trait, ...], a: Encoded, b: Encoded) -> Frequencies:
    new = np.flatnonzero(count(a.content).of(b.content) == 0)
    both, content = np.concatenate([a.words, b.words.take(new, 0)]), np.append(a.content, b.content[new])
    # B may hold one person many times, so A tells more about chance, unless it is very small.
    spread = a if 10 * len(a) >= min(len(b), 10_000) else b
    return measure(traits, spread.words, both, content)


def _sample(spool: Spool) -> tuple[Encoded, Array, int]:
    """The sample's distinct records; the atoms of some of it as drawn; and the file's distinct records."""
    drawn = spool.encode(spool.records("sample"))
    # Hashed again with the side, or the two files' first records would be one another's copies.
    order = np.argsort(hash_rows(drawn.content[:, None] + ord(spool.side)))
    distinct = drawn.take(order[group_starts(drawn.content[order])])
    atoms = drawn.atoms.take(order[:: -(-len(order) // _COSTED)], 1)
    return distinct, atoms, spool.rows * len(distinct) // len(drawn)


def make_plan(spec: Spec, studied: Study) -> Plan:
    traits, keys = studied.traits, studied.keys
    search_all = (spec.exhaustive and keys != [()]) or (not traits and (bool(spec.fields) or not spec.key_a))
    if spec.method is Method.WEIGHTED:
        floor = LARGE_FLOOR if studied.count_a >= LARGE_FILE else SMALL_FLOOR
        floor = min(floor, floor if spec.lower is None else spec.lower)
    else:
        floor = max(with_given_cutoffs(spec, PAPER_CUTOFFS).lower - FLOOR_MARGIN, 0)
        keys = [] if search_all else keys  # The search is exact for these methods.
    weights = as_weights(traits, information(traits, studied.frequencies), studied.present)
    spec = replace(spec, blocking=() if spec.exhaustive else tuple(show_key(key, traits) for key in keys))
    streamed: Side = "a" if studied.count_a >= studied.count_b and not spec.dedupe else "b"
    return Plan(spec, streamed, keys, weights.weights.tolist(), weights.least, max(floor, 1), search_all)


def with_given_cutoffs(spec: Spec, estimated: Cutoffs) -> Cutoffs:
    lower = (
        min(estimated.lower, TOP_SCORE if spec.upper is None else spec.upper)
        if spec.lower is None
        else spec.lower
    )
    return Cutoffs(lower, max(estimated.upper, lower) if spec.upper is None else spec.upper)


def preview_of(plan: Plan, studied: Study) -> Preview:
    drawn = studied.as_drawn
    costs = [KeyCost(show_key(key, studied.traits), *drawn.cost(key)) for key in plan.keys]
    if plan.search_all:
        costs.append(KeyCost(ALL_PAIRS, *drawn.cost(())))
    total = sum(cost.comparisons for cost in costs)
    blocked = costs[: len(plan.keys)] if total > FEW_PAIRS else []
    worst, warnings = max(blocked, key=lambda cost: cost.largest_block, default=None), []
    if worst and worst.largest_block > LARGE_BLOCK:
        warnings.append(
            Message(
                "One block of the key %(key)s holds about %(count)s pairs, which may make the run slow. "
                "If many records share a filler value, declare it missing.",
                {"key": worst.key, "count": f"{worst.largest_block:,}"},
            )
        )
    elif total > 50 * drawn.budget:
        count_shown = {"count": f"{total:,}"}
        warnings.append(
            Message("About %(count)s pairs will be compared, so the run will be slow.", count_shown)
        )
    return Preview(plan.spec, costs, total, warnings)
