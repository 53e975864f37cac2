"""Makes two files speak alike, by the samples' sure pairs: in category codes, and the order of names."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from linkage.pipeline.encode.records import Encoded
from linkage.pipeline.encode.spool import Spool
from linkage.pipeline.encode.stack import Stack
from linkage.pipeline.errors import InputError
from linkage.pipeline.kinds import own_name, traits_of
from linkage.pipeline.kinds.name import OWN
from linkage.pipeline.kinds.name.encoding import GIVEN, LAST
from linkage.pipeline.shared.hashing import count, hash_rows
from linkage.pipeline.shared.results import Array
from linkage.pipeline.shared.threads import ordered_map
from linkage.pipeline.spec import SIDES, SURNAME_FIRST, Field, Side, Spec

LEAST_PAIRS, MOST_MODELS = 10, 2
POOR, GOOD = 0.5, 0.8  # shares of sure pairs that agree: before a recoding is tried, and once it is kept


Two = tuple[Spool, Spool]


def aligned(spools: Two, movable: Sequence[Side] = SIDES) -> tuple[Two, list[Encoded]]:
    """The spools with their spec completed for the `movable` sides, and their samples."""
    samples = list(ordered_map(Spool.sample, spools))
    changed = _changed(spools, samples, movable)
    return aligned(changed, movable) if changed else (spools, samples)


def aligned_sources(stack: Stack, new: Collection[str]) -> Stack:
    """Each `new` source is aligned with a few others: those that were there before, then the largest."""
    spec, spools = stack.spec, stack.spools
    names = sorted(spools, key=lambda name: (name in new, -spools[name].rows, name))
    # The first of a new index may be the one that is out of step, so it is tried before the others follow it.
    steps: list[tuple[str, str, Sequence[Side]]] = [
        (names[0], name, SIDES) for name in names[1:2] if names[0] in new
    ]
    for place, name in enumerate(names):
        steps += [(other, name, SIDES[1:]) for other in names[: min(place, MOST_MODELS)] if name in new]
    for one, other, movable in steps:
        theirs = spec.of_source(other).fields
        both = spec.of_source(one).with_fields(tuple(
            replace(f, b=g.a or g.b, layout_b=g.layout_a, codes_b=g.codes_a)
            for f, g in zip(spec.of_source(one).fields, theirs, strict=True)
        ))  # fmt: skip
        two = replace(spools[one], spec=both), replace(spools[other], spec=both, side="b")
        found = aligned(two, movable)[0][0].spec
        for name, side in zip((one, other), SIDES, strict=True):
            spec = spec.with_habits(name, found.fields, side)
    return Stack(spec, {name: replace(each, spec=spec.of_source(name)) for name, each in spools.items()})


def _changed(spools: Two, samples: list[Encoded], movable: Sequence[Side]) -> Two | None:
    """`samples` are encoded row for row."""
    a = spools[0]
    for field in a.spec.fields:
        if len({spool.survey.habits.get(field.name, {}).get("holds") for spool in spools} - {None}) > 1:
            raise InputError(
                "Columns %(a)s and %(b)s cannot be compared: they must both hold dates, numbers or text.",
                a=field.a[0],
                b=field.b[0],
            )
    if a.encoded or not a.spec.fields:
        return None
    if turned := _surname_first(spools, samples, movable):
        return turned
    rows, changed = sure_pairs(a.spec, *samples), spools
    for trait in traits_of(a.spec) if len(rows[0]) >= LEAST_PAIRS else ():
        field = trait.fields[0]
        if not trait.kind.coded or trait.kind.numbers or any(map(field.codes, movable)):
            continue
        x, y = (each.words[at, trait.word] for each, at in zip(samples, rows, strict=True))
        if (x == y)[known := (x != 0) & (y != 0)].sum() < POOR * known.sum():
            changed = _recoded(changed, field, [at[known] for at in rows], movable)
    return None if changed is spools else changed


def sure_pairs(spec: Spec, a: Encoded, b: Encoded, *, shift: int = 0) -> tuple[Array, Array]:
    """The rows that agree, and agree with no others, in the names and dates that both files mostly have.

    With `shift`, B's other traits are taken from another row than its first, to show what chance gives.
    """
    atoms = [
        trait.atom + n
        for trait in traits_of(spec)
        if trait.kind.lifelong
        for n in range(len(trait.kind.atoms))
    ]
    atoms = [
        atom for atom in atoms if min(np.count_nonzero(each.atoms[atom]) / len(each) for each in (a, b)) > 0.5
    ]
    first = len(traits_of(spec)[0].kind.atoms)
    theirs = np.array([np.roll(b.atoms[atom], shift * (atom >= first)) for atom in atoms]).reshape(-1, len(b))
    ours, theirs = (hash_rows(each.T.astype(np.int64)) for each in (a.atoms[atoms], theirs))
    once = count(ours).of(theirs) == 1
    rows = np.flatnonzero(once)[np.unique(theirs[once], return_index=True)[1]]
    return count(ours, np.arange(len(a), dtype=np.int32)).of(theirs[rows]), rows


def _surname_first(spools: Two, samples: list[Encoded], movable: Sequence[Side]) -> Two | None:
    """Tried when one file's first words are rather the other's surnames than its given names."""
    name, (a, b) = own_name(traits_of(spools[0].spec)), samples
    if not name or (field := name.fields[0]).kind != OWN.key or any(map(field.layout, movable)):
        return None

    def met(x: Array, y: Array) -> int:
        return int(np.count_nonzero(count(x[:5000]).of(y[:5000])))

    if met(a.words[:, LAST], b.words[:, GIVEN]) + met(a.words[:, GIVEN], b.words[:, LAST]) <= (
        met(a.words[:, GIVEN], b.words[:, GIVEN]) + met(a.words[:, LAST], b.words[:, LAST])
    ):
        return None
    best, most = None, 2 * len(sure_pairs(spools[0].spec, a, b)[0]) + LEAST_PAIRS
    for side in (side for side in movable[::-1] if len(field.columns(side)) == 1):
        tried = _with(spools, field, side, layout=SURNAME_FIRST)
        found = len(sure_pairs(tried[0].spec, *(spool.sample() for spool in tried))[0])
        best, most = (tried, found) if found > most else (best, most)
    return best


def _recoded(spools: Two, field: Field, rows: list[Array], movable: Sequence[Side]) -> Two:
    """Digits yield to words, which say what they mean; otherwise B yields to A."""
    typed = [spool.records("sample")[field.name].take(at) for spool, at in zip(spools, rows, strict=True)]
    digits = [all(value[:1].isdigit() for value in values.unique().to_pylist()) for values in typed]
    own = 0 if digits == [True, False] and "a" in movable else 1
    surveys = (spool.survey.under(spool.spec, spool.side) for spool in spools)
    cleaned = [survey.clean(field, values) for survey, values in zip(surveys, typed, strict=True)]
    counts = (
        pa.table({"own": cleaned[own], "other": cleaned[1 - own]})
        .group_by(["own", "other"])
        .aggregate([([], "count_all")])
    )
    counts = counts.sort_by([("count_all", "ascending"), ("other", "ascending")])
    best = {
        row["own"]: (row["other"], row["count_all"]) for row in counts.to_pylist() if row["count_all"] > 2
    }
    if sum(times for _, times in best.values()) < GOOD * len(rows[0]):
        return spools
    codes = tuple(f"{old}={new}" for old, (new, _) in sorted(best.items()) if old != new)
    return _with(spools, field, SIDES[own], codes=codes)


def _with(spools: Two, field: Field, side: Side, **settings: object) -> Two:
    new = replace(field, **{f"{name}_{side}": value for name, value in settings.items()})  # type: ignore[arg-type]
    spec = replace(
        spools[0].spec, fields=tuple(new if f.name == field.name else f for f in spools[0].spec.fields)
    )
    a, b = (replace(spool, spec=spec) for spool in spools)
    return a, b
