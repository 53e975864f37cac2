"""Invented people for the demo and the tests: two files and their true links, or three sources.

People come in households of a mother, often a father, and their children, so that the non-matches include
twins, siblings who share a first name, half-siblings, and sons named after their fathers. Both files have
errors, B far more than A.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from linkage.pipeline.shared.results import Array
from linkage.pipeline.synthetic.names import BARE, BY_EAR, FIRST_SLIP, FORMS, INITIAL, Pool, Words, vocabulary

GIVEN, SECOND, MATERNAL, PATERNAL, SUFFIX = range(5)  # the words of a name; 0 where there is none
STATES = np.array([35, 31, 33, 29, 41, 43, 26, 23, 15, 42, 52, 21, 25, 13, 32, 24, 51, 27, 22, 50])
TOWNS = Pool(0, 1500, 3.0)
YEAR = 365
FIRST_EVENT = 40 * YEAR  # days since 1970
NOISE_IN_A = 0.12  # as a share of the noise in B


@dataclass(frozen=True)
class People:
    name: Words  # [n, 5]
    mother: Words  # [n, 5]
    born: NDArray[np.int64]  # days since 1970
    female: NDArray[np.bool_]
    town: Words

    def take(self, rows: NDArray[np.int64]) -> "People":
        return People(self.name[rows], self.mother[rows], self.born[rows], self.female[rows], self.town[rows])


def _names(rng: np.random.Generator, female: NDArray[np.bool_]) -> Words:
    words, count = vocabulary(), len(female)
    names = np.zeros((count, 5), np.int32)
    for slot in (GIVEN, SECOND):
        names[:, slot] = np.where(female, words.female.draw(rng, count), words.male.draw(rng, count))
    for slot in (MATERNAL, PATERNAL):
        names[:, slot] = words.surnames.draw(rng, count)
    names[(rng.random(count) < 0.55) | (names[:, GIVEN] == names[:, SECOND]), SECOND] = 0
    names[(rng.random(count) < 0.25) | (names[:, MATERNAL] == names[:, PATERNAL]), MATERNAL] = 0
    return names


def _households(rng: np.random.Generator, count: int) -> People:
    """Each household lists its mother, then its father, then the children from eldest to youngest."""
    words, rows = vocabulary(), np.arange(count)

    def chance(share: float) -> NDArray[np.bool_]:
        return rng.random(count) < share

    sizes = 1 + rng.negative_binomial(3, 0.5, count)
    mother = np.repeat(np.cumsum(sizes) - sizes, sizes)[:count]
    place, father = rows - mother, np.minimum(mother + 1, count - 1)
    child = place >= 2
    female = np.where(child, chance(0.5), place == 0)
    name, mothers_name = _names(rng, female), _names(rng, np.ones(count, bool))
    mothers_name[:, PATERNAL] = np.where(name[:, MATERNAL], name[:, MATERNAL], name[:, PATERNAL])

    mothers_name[child] = name[mother[child]]
    name[child, MATERNAL] = np.where(chance(0.85)[mother], name[mother, PATERNAL], 0)[child]
    fathered = child & chance(0.85)  # the rest are half-siblings
    name[fathered, PATERNAL] = name[father[fathered], PATERNAL]
    name[name[:, MATERNAL] == name[:, PATERNAL], MATERNAL] = 0

    born = rng.integers(-38 * YEAR, 18 * YEAR, count)[mother]
    born += np.where(child, (15 + 2 * place) * YEAR, -2 * place * YEAR) + rng.integers(0, YEAR, count)
    twin = (place >= 3) & chance(0.04)
    twin &= ~np.roll(twin, 1)
    born[twin] = born[rows[twin] - 1]

    same_sex = (place >= 3) & (female == np.roll(female, 1))
    rhymed = same_sex & twin & chance(0.5)
    name[rhymed, GIVEN] = words.alike[name[rows[rhymed] - 1, GIVEN]]
    namesake = same_sex & ~rhymed & (name[:, SECOND] > 0) & chance(0.35)  # MARIA CLARA and MARIA LAURA
    name[namesake, GIVEN] = name[rows[namesake] - 1, GIVEN]
    junior = (place == 2) & ~female & chance(0.12)
    name[junior] = name[father[junior]]
    name[junior, SUFFIX] = words.suffixes.draw(rng, int(junior.sum()))

    town = TOWNS.draw(rng, count)
    return People(name, mothers_name, born, female, np.where(chance(0.2), town, town[mother]))


def _typed_name(rng: np.random.Generator, name: Words, care: NDArray[np.float64]) -> pa.Array:
    """Names as a clerk types them. `care` scales each record's error rates."""
    words, count = vocabulary(), len(name)
    name, form = name.copy(), np.zeros(name.shape, np.int32)

    def happens(rate: float) -> NDArray[np.bool_]:
        return rng.random(count) < rate * care

    turned = happens(0.03)
    name[turned, MATERNAL], name[turned, PATERNAL] = name[turned, PATERNAL], name[turned, MATERNAL]
    remarried = happens(0.03)
    name[remarried, MATERNAL] = name[remarried, PATERNAL]
    name[remarried, PATERNAL] = words.surnames.draw(rng, int(remarried.sum()))
    name[happens(0.07), SECOND] = 0
    name[happens(0.07) & (name[:, PATERNAL] > 0), MATERNAL] = 0
    name[happens(0.15), SUFFIX] = 0
    form[happens(0.2), MATERNAL:] = BARE
    form[happens(0.06), SECOND:PATERNAL] = INITIAL
    for slot in range(SUFFIX):
        heard, slipped = happens(0.04), happens(0.04)
        form[heard, slot] = rng.integers(BY_EAR, FIRST_SLIP, int(heard.sum()))
        form[slipped, slot] = rng.integers(FIRST_SLIP, FORMS, int(slipped.sum()))
    spelt = [words.spellings.take(column) for column in (name * FORMS + form).T]
    text = pc.binary_join_element_wise(*spelt, "")
    text = pc.if_else(happens(0.08), pc.utf8_slice_codeunits(text, 0, 24), text)  # a narrow form field
    return pc.utf8_rtrim_whitespace(text)


def _typed_date(rng: np.random.Generator, born: NDArray[np.int64], care: NDArray[np.float64]) -> pa.Array:
    count, date = len(born), born.astype("datetime64[D]")
    months = date.astype("datetime64[M]")
    year, month = np.divmod(months.astype(np.int64), 12)
    day = (date - months).astype(np.int64)
    fault = np.where(rng.random(count) < 0.09 * care, rng.integers(1, 7, count), 0)
    turned = (fault == 1) & (day < 12)
    day[turned], month[turned] = month[turned], day[turned]
    year += (fault == 2) * rng.choice([-3, -1, 1], count)
    month = np.where(fault == 3, (month + rng.choice([-1, 1], count)) % 12, month)
    day = np.where(fault == 4, (day + rng.choice([-3, -1, 1, 10], count)) % 28, day)
    guessed = fault == 5  # worked out from a stated age
    year[guessed] += rng.integers(-1, 2, int(guessed.sum()))
    month[guessed], day[guessed] = rng.integers(0, 12, int(guessed.sum())), 14
    date = (year * 12 + month).astype("datetime64[M]").astype("datetime64[D]") + day
    return pc.if_else(fault == 6, "", pa.array(date).cast(pa.string()))


def _recorded(rng: np.random.Generator, people: People, noise: float, prefix: str) -> pa.Table:
    count = len(people.born)
    care = noise * rng.gamma(1.2, 1 / 1.2, count)  # errors cluster in the same records

    def happens(rate: float) -> NDArray[np.bool_]:
        return rng.random(count) < rate * care

    mother = people.mother.copy()
    mother[happens(0.03), MATERNAL:] = 0
    mothers_name = _typed_name(rng, mother, 1.3 * care)
    unknown = pa.array(["", "", "", "IGNORADA", "NÃO DECLARADO"]).take(rng.integers(0, 5, count))
    town = np.where(happens(0.12), TOWNS.draw(rng, count), people.town)
    place, state = np.divmod(town, len(STATES))
    code = pa.array(STATES[state] * 100_000 + (place * 131 + 17) * 10 + town % 7).cast(pa.string())
    sex = pc.if_else(people.female ^ happens(0.012), "F", "M")
    return pa.table(
        {
            "id": pc.binary_join_element_wise(prefix, pa.array(np.arange(count) + 1).cast(pa.string()), ""),
            "name": _typed_name(rng, people.name, care),
            "mother_name": pc.if_else(happens(0.1), unknown, mothers_name),
            "birth_date": _typed_date(rng, people.born, care),
            "sex": pc.if_else(happens(0.01), "", sex),
            "municipality": pc.if_else(happens(0.04), "", code),
        }
    )


def write_people(
    folder: Path, count_a: int, count_b: int, *, overlap: float = 0.6, noise: float = 1.0, seed: int = 1
) -> None:
    """Write a.csv, b.csv and truth.csv. `overlap` is the share of B that has a partner in A.

    A person appears in B more than once only when A is too small for the overlap.
    """
    rng = np.random.default_rng(seed)
    shared = round(count_b * overlap)
    everyone = count_a + count_b - shared
    people = _households(rng, everyone).take(rng.permutation(everyone))
    partners = rng.choice(count_a, shared, replace=shared > count_a)
    in_b = rng.permutation(np.concatenate([partners, np.arange(count_a, everyone)]))
    a = _recorded(rng, people.take(np.arange(count_a)), NOISE_IN_A * noise, "A")
    b = _recorded(rng, people.take(in_b), noise, "B")
    linked = np.flatnonzero(in_b < count_a)
    truth = pa.table({"id_a": a["id"].take(in_b[linked]), "id_b": b["id"].take(linked)})

    _write(folder, {"a": a, "b": b, "truth": truth})


def write_sources(folder: Path, count: int, *, noise: float = 1.0, seed: int = 1) -> dict[str, Array]:
    """Write three sources of `count` people, each with its own columns, and return each row's person.

    registry.csv holds most people once, admissions.csv some of them many times, and deaths.csv a few.
    """
    rng = np.random.default_rng(seed)
    people = _households(rng, count).take(rng.permutation(count))
    start = np.maximum(people.born, FIRST_EVENT)
    end, dead = start + rng.integers(YEAR, 8 * YEAR, count), rng.random(count) < 0.12
    stays = rng.negative_binomial(1, 0.55, count)
    held = {
        "registry": np.flatnonzero(rng.random(count) < 0.85),
        "admissions": rng.permutation(np.repeat(np.arange(count), stays)),
        "deaths": rng.permutation(np.flatnonzero(dead)),
    }
    registry, admissions, deaths = (
        _recorded(rng, people.take(rows), share * noise, name[0].upper())
        for (name, rows), share in zip(held.items(), (NOISE_IN_A, 1, 0.7), strict=True)
    )
    admitted = rng.integers(start[held["admissions"]], end[held["admissions"]])
    wards = pa.array(["medicine", "surgery", "emergency"]).take(rng.integers(0, 3, len(admitted)))
    causes = pa.array(["I219", "C349", "J189", "E149"]).take(rng.integers(0, 4, len(deaths)))
    admissions = admissions.rename_columns(
        ["id", "patient_name", "mother_name", "dob", "gender", "municipality"]
    )
    deaths = deaths.rename_columns(["id", "NOME", "NOMEMAE", "DTNASC", "SEXO", "CODMUNRES"])
    tables = {
        "registry": registry,
        "admissions": admissions.append_column("admitted", _iso(admitted)).append_column("ward", wards),
        "deaths": deaths.set_column(3, "DTNASC", _day_first(deaths["DTNASC"]))
        .append_column("DTOBITO", _day_first(_iso(end[held["deaths"]])))
        .append_column("CAUSABAS", causes),
    }
    _write(folder, tables)
    return held


def _iso(days: Array) -> pa.Array:
    return pa.array(days.astype("datetime64[D]")).cast(pa.string())


def _day_first(dates: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(dates, r"(\d+)-(\d+)-(\d+)", r"\3/\2/\1")


def _write(folder: Path, tables: dict[str, pa.Table]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    unquoted = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
    for name, table in tables.items():
        pyarrow.csv.write_csv(table, folder / f"{name}.csv", unquoted)
