"""Guess which columns of two tables to compare, and as what (docs/files.md)."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

from linkage.pipeline.errors import InputError
from linkage.pipeline.guess.columns import DATE_PARTS, ID_WORDS, NAME_PARTS, SAMPLE_ROWS, Columns
from linkage.pipeline.guess.values import Sample
from linkage.pipeline.kinds import KINDS
from linkage.pipeline.kinds.headers import Meaning
from linkage.pipeline.read import Table
from linkage.pipeline.spec import MOST_FIELDS, Field, Spec

ENOUGH_FIELDS = 4  # with this many known fields, unknown categories are more risk than help
FEW_VALUES = 30
MOST_CROSSED = 40  # unknown columns of each file that are tried against all those of the other

_FIRST = ("name", *NAME_PARTS, "mother_name", "birth_date", *DATE_PARTS, "sex", "municipality")
_SEVERAL = ("address", "phone", "document", "birth_region")  # a person may have more than one
_DIGITS = ("number", "date", "measure")


def guess_spec(a: Table, b: Table | None, subject_a: str | None = None, subject_b: str | None = None) -> Spec:
    """The ids and fields of a linkage of `a` with `b`, or of `a` with itself."""
    left, right = Columns(a, subject_a), Columns(b or a, subject_b if b else subject_a)
    spec = _guessed(left, right, " + ".join(table.name for table in (a, b) if table), every=False)
    return replace(spec, dedupe=b is None, subject_a=subject_a, subject_b=subject_b)


def guess_source(table: Table) -> Spec:
    """For an index: also the fields that would tell something only beside a further source."""
    return replace(_guessed(Columns(table), Columns(table), table.name, every=True), dedupe=True)


def _guessed(left: Columns, right: Columns, files: str, every: bool) -> Spec:
    fields = [*_names(left, right)]
    fields += [
        *_ages(left, right),
        *_birth_dates(left, right),
        *_alone(left, right, named=bool(fields), every=every),
    ]
    for side in (left, right):
        for subject in [subject for subject in side.known if subject.endswith("_age")]:
            side.take(subject)  # A relative's age is evidence only of when the record was made.
    fields += _same_subjects(left, right)
    fields += _by_values(left, right, fields)
    if all(KINDS[field.kind].alone for field in fields):
        raise InputError(
            "No column that identifies people was recognised in %(files)s. Choose the columns yourself.",
            files=files,
        )
    named = _named_apart(in_usual_order(fields)[:MOST_FIELDS])
    return Spec(named, left.id, right.id)


def in_usual_order(fields: list[Field]) -> list[Field]:
    return sorted(fields, key=lambda field: _FIRST.index(field.name) if field.name in _FIRST else len(_FIRST))


def _field(about: Meaning, a: list[Sample], b: list[Sample]) -> Field:
    assert about.kind is not None
    return Field(about.subject, about.kind, tuple(s.header for s in a), tuple(s.header for s in b))


def _names(left: Columns, right: Columns) -> Iterator[Field]:
    """Parts against parts where both files have them, else the whole name against the joined parts."""
    sides = (left, right)
    in_parts = all(side.has("given_name", "surname") for side in sides)
    if not in_parts and any(side.has("name") for side in sides):
        if all(side.has("name") or side.has("given_name", "surname") for side in sides):
            a, b = (_fullest(side.take("name")) or side.take(*NAME_PARTS) for side in sides)
            yield _field(Meaning("name", "full_name"), a, b)
            left.take(*NAME_PARTS), right.take(*NAME_PARTS)
        return
    for subject in NAME_PARTS:
        if left.has(subject) and right.has(subject):
            yield _field(Meaning(subject, subject), *(_unrepeated(side.take(subject)) for side in sides))
    if in_parts:
        left.take("name", "middle_name"), right.take("name", "middle_name")


def _ages(left: Columns, right: Columns) -> Iterator[Field]:
    """An age with its date, where a file has no birth date or leaves some blank. Bare ages are numbers."""
    sides, born = (left, right), [_fullest(side.known.get("birth_date", [])) for side in (left, right)]
    ages = [_fullest(side.take("age")) for side in sides]
    aged = [
        age + side.when(age[0]) if age and side.when(age[0]) and not (dates and dates[0].complete) else []
        for side, age, dates in zip(sides, ages, born, strict=True)
    ]
    a, b = (one or other for one, other in zip(aged, born, strict=True))
    if any(aged) and a and b and not (all(aged) and any(born)):
        yield _field(Meaning("age", "age"), a, b)
    elif all(ages) and not any(side.has("birth_date") or side.has("birth_year") for side in sides):
        yield replace(_field(Meaning("age", "number"), *ages), tolerance=1)


def _alone(left: Columns, right: Columns, named: bool, every: bool) -> list[Field]:
    """The kinds that tell something even if only one file has them."""
    fields, subjects = (
        [],
        [{subject for subject in side.known if side.has(subject)} for side in (left, right)],
    )
    for kind in (kind for kind in KINDS.values() if kind.alone):
        (subject,) = kind.headers
        a, b = (
            side.take(subject) * (every or not kind.needs or not others.isdisjoint(kind.needs))
            for side, others in zip((left, right), subjects[::-1], strict=True)
        )
        for x, y in zip_longest(a, b) if named or not kind.is_name else ():
            name = subject if len(a + b) == 1 or (x and y) else (x or y).words.replace(" ", "_")
            fields.append(_field(Meaning(name, kind.key), [x] * bool(x), [y] * bool(y)))
    return fields


def _birth_dates(left: Columns, right: Columns) -> Iterator[Field]:
    sides = (left, right)
    if any(side.has("birth_date") for side in sides) and all(
        side.has("birth_date") or side.has(*DATE_PARTS) for side in sides
    ):
        a, b = (_fullest(side.take("birth_date")) or [side.take(p)[0] for p in DATE_PARTS] for side in sides)
        field = _field(Meaning("birth_date", "date"), a, b)
        yield replace(field, layout_a="ymd" if len(a) > 1 else None, layout_b="ymd" if len(b) > 1 else None)
        left.take(*DATE_PARTS), right.take(*DATE_PARTS)
    elif any(side.has("birth_year") for side in sides) and all(
        side.has("birth_year") or side.has("birth_date") for side in sides
    ):
        a, b = (_fullest(side.take("birth_year") or side.take("birth_date")) for side in sides)
        yield _field(Meaning("birth_year", "year"), a, b)


def _fullest(samples: list[Sample]) -> list[Sample]:
    if len(samples) < 2:
        return samples
    return [max(samples, key=lambda sample: round(sum(map(len, sample.values)) / SAMPLE_ROWS))]


def _unrepeated(samples: list[Sample]) -> list[Sample]:
    """The columns that are parts of one name: `lname_c1` and `lname_c2`, but not a header given twice."""
    return list({sample.words: sample for sample in reversed(samples)}.values())[::-1]


def _same_subjects(left: Columns, right: Columns) -> Iterator[Field]:
    for one, other in ((left, right), (right, left)):
        if one.has("city") and not other.has("city") and not one.has("municipality"):
            one.known["municipality" if other.has("municipality") else "city"] = one.take("city")
        if one.has("house_number", "address") and other.has("address") and not other.has("house_number"):
            one.known["address"][:0] = one.take("house_number")
    for subject in [subject for subject in left.known if left.has(subject) and right.has(subject)]:
        a, b = _unrepeated(left.take(subject)), _unrepeated(right.take(subject))
        about = next(
            sample.meaning for sample in a + b if sample.meaning and sample.meaning.subject == subject
        )
        if about.kind in ("mother_name", "other_name"):
            yield _field(about, _whole_name(a), _whole_name(b))
        elif subject == "address" and len(a) != len(b):
            yield _field(about, a, b)
        else:
            pairs = _pair_up(a, b, by_shape=about.kind in ("municipality", "text", "category"))
            for x, y in pairs if subject in _SEVERAL else pairs[:1]:
                coded = about.kind == "text" and x.shape == "number"
                kind = "municipality" if subject == "city" else "category"
                yield _field(replace(about, kind=kind) if coded else about, [x], [y])


def _whole_name(samples: list[Sample]) -> list[Sample]:
    """A relative's name in one column, or its parts with the surname last."""
    surnames = [sample for sample in samples if re.search(r"last|sur|family|sobre|lname", sample.words)]
    return [s for s in samples if s not in surnames] + surnames if surnames else _fullest(samples)


def _pair_up(a: list[Sample], b: list[Sample], by_shape: bool) -> list[tuple[Sample, Sample]]:
    """Best pairs first. With `by_shape`, a place's code is never set against its name."""
    pairs = [
        (x, y)
        for x in a
        for y in b
        if not by_shape or "empty" in (x.shape, y.shape) or (x.shape in _DIGITS) == (y.shape in _DIGITS)
    ]
    if len(pairs) > 1:
        pairs.sort(
            key=lambda pair: (
                any("res" in sample.words for sample in pair),
                pair[0].words == pair[1].words,
                pair[0].overlap(pair[1]),
            ),
            reverse=True,
        )
    return _one_to_one(pairs)


def _one_to_one(pairs: list[tuple[Sample, Sample]]) -> list[tuple[Sample, Sample]]:
    kept: list[tuple[Sample, Sample]] = []
    for x, y in pairs:
        if all(x is not used_x and y is not used_y for used_x, used_y in kept):
            kept.append((x, y))
    return kept


def _by_values(left: Columns, right: Columns, found: list[Field]) -> list[Field]:
    """Pair what is left: columns with one header, then columns that hold the same sort of values."""
    if not left.unknown and not right.unknown:
        return []
    a, b = (side.unknown + [s for group in side.known.values() for s in group] for side in (left, right))
    scored = []
    for place_a, x in enumerate(a):
        for place_b, y in enumerate(b):
            if x.meaning and y.meaning:
                continue
            same = x.words == y.words and not x.words.startswith("column ")
            early = len(found) < ENOUGH_FIELDS and max(place_a, place_b) < MOST_CROSSED
            if same or early or x.meaning or y.meaning:
                scored.append((same + _likeness(x, y, same), x, y))
    scored.sort(key=lambda item: -item[0])
    pairs = _one_to_one([(x, y) for likeness, x, y in scored if likeness >= 0.3])
    fields: list[Field] = []
    for x, y in sorted(pairs, key=lambda pair: (len(pair[0].counts) <= FEW_VALUES, a.index(pair[0]))):
        if _is_label(x) or _is_label(y):
            continue
        wanting = max(len(found), len(fields)) < ENOUGH_FIELDS
        about = x.meaning or y.meaning or _from_values(x, [*found, *fields], wanting)
        if about:
            fields.append(_field(about, [x], [y]))
    return fields


def _likeness(x: Sample, y: Sample, same_header: bool) -> float:
    if x.shape != y.shape or x.shape == "empty":
        return -1 if "empty" in (x.shape, y.shape) or (x.shape in _DIGITS) != (y.shape in _DIGITS) else 0
    if x.shape == "date":
        return 0.5 if min(x.years_spanned, y.years_spanned) > 15 else 0
    if x.shape in ("sex", "email"):
        return 1
    few = min(len(x.counts), len(y.counts)) < 10 or x.mostly(r"\d{1,3}")  # small codes are alike by chance
    return 0 if few and not same_header else x.overlap(y)


def _is_label(sample: Sample) -> bool:
    if sample.meaning:
        return False
    small_numbers = sample.mostly(r"[1-9]\d{0,5}|0") and len({len(value) for value in sample.counts}) > 2
    return (
        bool(re.search(ID_WORDS, sample.words))
        or sample.is_counter
        or sample.mostly(r"[\dA-F-]{24,}")
        or (sample.words in ("group", "grp", "grupo") and len(sample.counts) > 30)
        or (small_numbers and sample.distinct_share > 0.2)
    )


def _from_values(sample: Sample, found: list[Field], wanting: bool) -> Meaning | None:
    """What a column with an unknown header is compared as. `wanting`: few fields are known."""
    names = {field.name for field in found}
    name = sample.words.replace(" ", "_") or "field"
    if sample.shape == "date":
        born = not names & {"birth_date", "birth_year"} and sample.years_spanned > 15
        return Meaning("birth_date", "date") if born else None
    if sample.shape == "sex":
        return None if "sex" in names else Meaning("sex", "sex")
    if sample.shape == "measure" or len(sample.counts) < 2 or sample.mostly(r"[A-Z]\d\d\.?\d?|.{100,}"):
        return None  # measurements, constants, ICD codes and notes
    if len(sample.counts) <= FEW_VALUES and sample.distinct_share < 0.3:
        return Meaning(name, "category") if wanting else None
    if sample.shape in ("number", "code"):
        return Meaning(name, "code") if wanting or sample.mostly(r".{5,}") else None
    if sample.shape == "name" and sample.distinct_share > 0.5 and not names & {"name", *NAME_PARTS}:
        return Meaning("name", "full_name")
    return Meaning(name, "text")


def _named_apart(fields: list[Field]) -> tuple[Field, ...]:
    taken = {"id", "row", "key"}
    named = []
    for field in fields:
        name, copy = field.name, 1
        while name in taken:
            copy += 1
            name = f"{field.name}_{copy}"
        taken.add(name)
        named.append(replace(field, name=name))
    return tuple(named)
