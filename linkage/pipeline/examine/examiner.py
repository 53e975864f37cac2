"""Looks closely at shortlisted pairs: the Dice of each part and field, and the model's evidence."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from compute import Weights, choose_devices
from linkage.pipeline.encode.records import Encoded
from linkage.pipeline.examine.evidence import compare_traits
from linkage.pipeline.examine.strangers import study_strangers
from linkage.pipeline.model.mixture import plausible
from linkage.pipeline.model.priors import prior_classes
from linkage.pipeline.plan.keys import Key
from linkage.pipeline.plan.plan import Plan, Study
from linkage.pipeline.shared.frequencies import name_shares
from linkage.pipeline.shared.results import Array, Columns
from linkage.pipeline.shared.stored import StoredRun
from linkage.pipeline.spec import TOP_SCORE, Kind, Method, Spec
from linkage.pipeline.traits import Role, Trait, first_of, traits_of

if TYPE_CHECKING:
    from linkage.pipeline.examine.pairs import Gathered

_RANDOM_PAIRS = 30_000
_ONE_PART = Weights(np.ones(1, np.int32))


@dataclass(frozen=True)
class Examined(Columns):
    tie_a: Array
    tie_b: Array
    keyed: Array
    rescued: Array
    blocks: Array  # how many blocking keys the two records share
    dice: Array  # int16[pairs, parts]: -1 where either side is missing
    similarity: Array  # the same by field
    whole: Array  # the Dice of the whole filters, unless the method is `weighted`
    commonness: Array
    levels: Array  # see evidence.py; no columns unless the method is `weighted`
    ratios: Array


def score_stored(run: StoredRun, rows_a: Array, rows_b: Array) -> Array:
    """Any pairs of a deduplicated file, candidates or not."""
    return _score(run, run.array("filters"), run.array("filters"), rows_a, rows_b)


def compare_again(run: StoredRun, a: Encoded, b: Encoded) -> tuple[Array, Array]:
    """The score and the similarity by field of each record of `a` with its like in `b`, as the run had it."""
    rows = np.arange(len(a), dtype=np.int32)
    filters = (each.parts if run.spec.method is Method.WEIGHTED else each.whole[:, None] for each in (a, b))
    similarity = _similarity(run.spec, traits_of(run.spec), a.parts, b.parts, dice_of(a.parts, b.parts))
    return _score(run, next(filters), next(filters), rows, rows), similarity


def _score(run: StoredRun, a: Array, b: Array, rows_a: Array, rows_b: Array) -> Array:
    if not a.size:
        return np.full(len(rows_a), TOP_SCORE, np.int16)
    scoring = run.summary["scoring"]
    swap = scoring["swap"] and tuple(scoring["swap"])
    weights = Weights(np.array(scoring["weights"]), scoring["least"], swap)
    return choose_devices("cpu", 1)[0].scorer(a, weights)(b, rows_b, rows_a, 0)


class Examiner:
    """`strangers` and `prior` exist only if the run is `modelled`."""

    def __init__(self, plan: Plan, studied: Study, concealed: bool) -> None:
        self.plan, self.concealed, self._studied = plan, concealed, studied
        self.modelled = plan.spec.method is Method.WEIGHTED and bool(studied.traits)
        self.population = max(studied.count_a / (1 + plan.spec.dedupe), 1)
        if self.modelled:
            a, b, rng = studied.a, studied.b, np.random.default_rng(0)
            in_a, in_b = (rng.integers(len(s), size=min(_RANDOM_PAIRS, len(a) * len(b))) for s in (a, b))
            levels, ratios = self._evidence(
                a, b, in_a, in_b, dice_of(a.parts.take(in_a, 0), b.parts.take(in_b, 0))
            )
            self.strangers = study_strangers(studied.traits, levels, ratios, a.words)
            self.prior = prior_classes(studied.traits, self.strangers.shares)

    def examine(self, a: Encoded, b: Encoded, in_a: Array, in_b: Array, pairs: "Gathered") -> Examined:
        """`in_a` and `in_b` are the pairs' places in `a` and `b`."""
        traits, size = self._studied.traits, len(pairs)
        parts_a, parts_b = a.parts.take(in_a, 0), b.parts.take(in_b, 0)
        dice, name = dice_of(parts_a, parts_b), first_of(traits, Role.NAME)
        similarity = _similarity(self.plan.spec, traits, parts_a, parts_b, dice)
        if self.modelled:
            levels, ratios = self._evidence(a, b, in_a, in_b, dice)
            self.strangers.complete(levels, ratios)
            whole = np.zeros(size, np.int16)
        else:
            levels, ratios = np.empty((size, 0), np.uint8), np.empty((size, 0), np.float32)
            whole = np.maximum(dice_of(a.whole[in_a], b.whole[in_b]), 0)
        commonness = np.full(size, np.nan, np.float32)
        if name:
            crossed = dice_of(parts_a[:, 1::-1], parts_b[:, :2])
            swapped = crossed[:, 0] + crossed[:, 1] > dice[:, 0] + dice[:, 1]
            swapped &= (crossed[:, 0] >= 0) & (crossed[:, 1] >= 0)
            dice[swapped, :2] = crossed[swapped]
            commonness = name_shares(self._studied.frequencies, b.words.take(in_b, 0), name)
        keyed = (a.key[in_a] == b.key[in_b]) & (b.key[in_b] != 0)
        blocks = _shared_blocks(self.plan.keys, a.atoms.take(in_a, 1), b.atoms.take(in_b, 1))
        return Examined(
            pairs.row_a, pairs.row_b, a.tie[in_a], b.tie[in_b], keyed, pairs.rescued, blocks,
            dice, similarity, whole, commonness, levels, ratios,
        )  # fmt: skip

    def worth_keeping(self, pairs: Examined) -> Array:
        """A runner-up that can be neither the person nor a relative is of no use to anyone."""
        if not self.modelled:
            return np.ones(len(pairs), bool)
        return pairs.keyed | plausible(self.prior, pairs.levels, pairs.ratios, self.population)[0]

    def _evidence(self, a: Encoded, b: Encoded, in_a: Array, in_b: Array, dice: Array) -> tuple[Array, Array]:
        shares, content_a, content_b = self._studied.frequencies, a.content[in_a], b.content[in_b]
        own_b = (shares.sampled.of(content_b) > 0) & (content_a != content_b)
        own = np.column_stack([shares.sampled.of(content_a) > 0, own_b])
        words = a.words.take(in_a, 0), b.words.take(in_b, 0)
        return compare_traits(self._studied.traits, shares, *words, dice, own, self.concealed)


def dice_of(a: Array, b: Array) -> Array:
    """Of filters uint64[..., words]; -1 where either is empty."""
    flat_a, flat_b = (filters.reshape(-1, 1, filters.shape[-1]) for filters in (a, b))
    rows = np.arange(len(flat_a), dtype=np.int32)
    dice = choose_devices("cpu", 1)[0].scorer(flat_a, _ONE_PART)(flat_b, rows, rows, 0)
    unlike = np.flatnonzero(dice == 0)
    dice[unlike[_is_empty(flat_a, unlike) | _is_empty(flat_b, unlike)]] = -1
    return dice.reshape(a.shape[:-1])


def _is_empty(filters: Array, rows: Array) -> Array:
    return np.bitwise_or.reduce([filters[rows, 0, word] for word in range(filters.shape[2])]) == 0


def _similarity(spec: Spec, traits: tuple[Trait, ...], a: Array, b: Array, dice: Array) -> Array:
    similarity = np.full((len(dice), len(spec.fields)), -1, np.int16)
    for trait in traits:
        for field in trait.fields:
            if not trait.is_name or field.kind is Kind.GIVEN_NAME:
                found = dice[:, trait.part]
            elif field.kind in (Kind.MIDDLE_NAME, Kind.SURNAME):
                found = dice[:, trait.part + 1]
            else:
                found = dice_of(*(parts[:, trait.part] | parts[:, trait.part + 1] for parts in (a, b)))
            similarity[:, spec.fields.index(field)] = found
    return similarity


def _shared_blocks(keys: list[Key], atoms_a: Array, atoms_b: Array) -> Array:
    agree = (atoms_a == atoms_b) & (atoms_a != 0)
    return sum((agree[list(key)].all(axis=0) for key in keys), np.zeros(agree.shape[1], np.int8))
