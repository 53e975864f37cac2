"""Makes two files speak alike, by the samples' sure pairs: in category codes, and the order of names."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from linkage.pipeline.encode.records import Encoded
from linkage.pipeline.encode.spool import Spool
from linkage.pipeline.errors import InputError
from linkage.pipeline.kinds import own_name, traits_of
from linkage.pipeline.kinds.name import OWN
from linkage.pipeline.kinds.name.encoding import GIVEN, LAST
from linkage.pipeline.shared.hashing import count, hash_rows
from linkage.pipeline.shared.results import Array
from linkage.pipeline.spec import SIDES, SURNAME_FIRST, Field, Side, Spec

LEAST_PAIRS = 10
POOR, GOOD = 0.5, 0.8  # shares of sure pairs that agree: before a recoding is tried, and once it is kept


def aligned(spools: tuple[Spool, Spool], samples: list[Encoded]) -> tuple[Spool, Spool] | None:
    """The spools with their spec completed, if anything had to change. `samples` are encoded row for row."""
    a, b = spools
    for field in a.spec.fields:
        if len({spool.survey.habits.get(field.name, {}).get("holds") for spool in spools} - {None}) > 1:
            raise InputError(
                "Columns %(a)s and %(b)s cannot be compared: they must both hold dates, numbers or text.",
                a=field.a[0],
                b=field.b[0],
            )
    if a is b or a.encoded or not a.spec.fields:
        return None
    if turned := _surname_first(spools, samples):
        return turned
    rows, changed = sure_pairs(a.spec, *samples), spools
    for trait in traits_of(a.spec) if len(rows[0]) >= LEAST_PAIRS else ():
        field = trait.fields[0]
        if not trait.kind.coded or trait.kind.numbers or field.codes_a or field.codes_b:
            continue
        x, y = (each.words[at, trait.word] for each, at in zip(samples, rows, strict=True))
        if (x == y)[known := (x != 0) & (y != 0)].sum() < POOR * known.sum():
            changed = _recoded(changed, field, [at[known] for at in rows])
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


def _surname_first(spools: tuple[Spool, Spool], samples: list[Encoded]) -> tuple[Spool, Spool] | None:
    """Tried when one file's first words are rather the other's surnames than its given names."""
    name, (a, b) = own_name(traits_of(spools[0].spec)), samples
    if not name or (field := name.fields[0]).kind != OWN.key or field.layout_a or field.layout_b:
        return None

    def met(x: Array, y: Array) -> int:
        return int(np.count_nonzero(count(x[:5000]).of(y[:5000])))

    if met(a.words[:, LAST], b.words[:, GIVEN]) + met(a.words[:, GIVEN], b.words[:, LAST]) <= (
        met(a.words[:, GIVEN], b.words[:, GIVEN]) + met(a.words[:, LAST], b.words[:, LAST])
    ):
        return None
    best, most = None, 2 * len(sure_pairs(spools[0].spec, a, b)[0]) + LEAST_PAIRS
    for side in (side for side in SIDES[::-1] if len(field.columns(side)) == 1):
        tried = _with(spools, field, side, layout=SURNAME_FIRST)
        found = len(sure_pairs(tried[0].spec, *(spool.sample() for spool in tried))[0])
        best, most = (tried, found) if found > most else (best, most)
    return best


def _recoded(spools: tuple[Spool, Spool], field: Field, rows: list[Array]) -> tuple[Spool, Spool]:
    """Digits yield to words, which say what they mean; otherwise B yields to A."""
    typed = [spool.records("sample")[field.name].take(at) for spool, at in zip(spools, rows, strict=True)]
    digits = [all(value[:1].isdigit() for value in values.unique().to_pylist()) for values in typed]
    own = 0 if digits == [True, False] else 1
    cleaned = [spool.survey.clean(field, values) for spool, values in zip(spools, typed, strict=True)]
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


def _with(spools: tuple[Spool, Spool], field: Field, side: Side, **settings: object) -> tuple[Spool, Spool]:
    new = replace(field, **{f"{name}_{side}": value for name, value in settings.items()})  # type: ignore[arg-type]
    spec = replace(
        spools[0].spec, fields=tuple(new if f.name == field.name else f for f in spools[0].spec.fields)
    )
    a, b = (replace(spool, spec=spec) for spool in spools)
    return a, b
