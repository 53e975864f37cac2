"""Cleans and encodes a batch of records."""

from dataclasses import dataclass, fields

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from compute.jit import frozen
from linkage.pipeline.clean.survey import Survey
from linkage.pipeline.clean.values import clean_code, clean_dates, clean_full_name, clean_numbers, clean_text
from linkage.pipeline.shared import bloom
from linkage.pipeline.shared.hashing import hash_rows
from linkage.pipeline.shared.results import Array
from linkage.pipeline.shared.text import bytes_of, fold, hash_texts
from linkage.pipeline.spec import Kind, Method, Spec
from linkage.pipeline.traits import DATE_PIECES, Role, Trait, traits_of, widths

# Where names are at hand the filters guard nothing, and a fixed key makes runs repeatable.
OPEN_KEY = b"pareia"
# Typed where a number is demanded. The first and the last pass the CPF's check digits.
_MADE_UP_KEYS = ("12345678909", "123456789", "1234567890", "98765432100")
# The paper's filter: 50 bits a name, 40 a date, 20 a category; two hashes.
PAPER_BITS = {Role.NAME: 50, Role.RELATIVE: 50, Role.DATE: 40, Role.SEX: 20, Role.CATEGORY: 20,
              Role.CODE: 40, Role.TEXT: 50}  # fmt: skip


@dataclass(frozen=True)
class Encoded:
    """Records as the kernels see them. In every array, 0 stands for a missing value."""

    parts: Array  # uint64[n, parts, 2]: a Bloom filter for each part of each trait
    words: Array  # int64[n, words]: see words.py
    atoms: Array  # int32[atoms, n]: hashes that blocking keys are made of
    whole: Array  # uint64[n, words]: one filter for the whole record; the paper's unless `weighted`
    key: Array  # int64[n]: the shared key
    content: Array  # int64[n]: a hash of the cleaned values
    tie: Array  # int64[n], not negative: a hash of the id, then of the content

    def __len__(self) -> int:
        return len(self.tie)

    def arrays(self) -> dict[str, Array]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def take(self, rows: Array) -> "Encoded":
        return Encoded(**{name: a.take(rows, int(name == "atoms")) for name, a in self.arrays().items()})

    @staticmethod
    def join(pieces: list["Encoded"]) -> "Encoded":
        if len(pieces) == 1:
            return pieces[0]
        names = pieces[0].arrays()
        return Encoded(
            **{n: np.concatenate([getattr(p, n) for p in pieces], int(n == "atoms")) for n in names}
        )

    @staticmethod
    def of(
        parts: Array, words: Array, atoms: Array, whole: Array, key: Array, ids: pa.Array | None
    ) -> "Encoded":
        content = hash_rows(words if words.shape[1] else whole) + hash_rows(key[:, None]) | 1
        tie = content if ids is None else hash_texts([ids]) & -(1 << 32) | content >> 32 & 0xFFFFFFFF
        return Encoded(parts, words, atoms, whole, key, content, tie & np.iinfo(np.int64).max)


def encode(records: pa.RecordBatch, spec: Spec, survey: Survey, key: bytes = OPEN_KEY) -> Encoded:
    """`records` is laid out as by `survey.records_of`."""
    traits, size, shared = traits_of(spec), len(records), shared_keys(records, spec)
    if spec.key_fields and "key" in records.column_names:
        records = without_keys(records, spec, (shared == 0) & (np.diff(bytes_of(records["key"]).offsets) > 0))
    word_count, part_count, atom_count = widths(traits)
    parts = np.zeros((size, part_count, bloom.PART_WORDS), np.uint64)
    words, atoms = np.zeros((size, word_count), np.int64), np.empty((atom_count, size), np.int32)
    cleaned = _clean(records, traits, survey)
    for number, (trait, values) in enumerate(zip(traits, cleaned, strict=True)):
        slots = bloom.Slots(parts, words, atoms, trait.part, trait.word, trait.atom, number + 1 << 56)
        masks = bloom.bigram_masks(key, f"part {number}", bloom.PART_BITS, 1)
        if trait.is_name:
            bloom.encode_names(bytes_of(values), masks, slots)
        elif trait.role is Role.DATE:
            bloom.encode_dates(values, masks, slots)
        else:
            exact = trait.role in (Role.SEX, Role.CATEGORY)
            bloom.encode_values(bloom.whole_words(bytes_of(values)), masks, exact, slots)
            if not exact:
                bloom.add_bigrams(bytes_of(values), masks, parts, trait.part)

    columns = records.column_names
    whole = (
        fold_parts(parts) if spec.method is Method.WEIGHTED else _paper_filters(traits, cleaned, size, key)
    )
    return Encoded.of(parts, words, atoms, whole, shared, records["id"] if "id" in columns else None)


def shared_keys(records: pa.RecordBatch, spec: Spec) -> Array:
    if "key" not in records.column_names:
        return np.zeros(len(records), np.int64)
    return bloom.whole_words(bytes_of(clean_code(records["key"], (*_MADE_UP_KEYS, *spec.missing_keys))))


def without_keys(records: pa.RecordBatch, spec: Spec, void: Array) -> pa.RecordBatch:
    """Blank the shared key where `void`, and the fields that repeat it: a filler is no evidence either."""
    encoded = pa.types.is_fixed_size_binary(records["key"].type)
    repeats = [f.name for f in spec.key_fields if (f.a, f.b) == ((spec.key_a,), (spec.key_b,))]
    for name in ("key", *repeats):
        blank = pa.scalar(bytes(8) if encoded else "", records[name].type)
        place = records.schema.get_field_index(name)
        records = records.set_column(place, name, pc.if_else(void, blank, records[name]))
    return records


def fold_parts(parts: Array) -> Array:
    """All of a record's parts in one filter of 256 bits or more, for the all-pairs search."""
    count = parts.shape[1]
    words = max(4, (count + 1) // 2)
    return bloom.lay_out(frozen(parts), np.arange(count) * 64 * words // max(count, 1), words)


def _paper_filters(traits: tuple[Trait, ...], cleaned: list[pa.Array], size: int, key: bytes) -> Array:
    bits = np.array([PAPER_BITS[trait.role] for trait in traits], np.int64)
    segments = np.zeros((size, len(traits), bloom.PART_WORDS), np.uint64)
    for number, (trait, values) in enumerate(zip(traits, cleaned, strict=True)):
        if trait.role is Role.DATE:
            dates = np.array([10_000, 100, 1]) @ values
            values = pc.if_else(dates > 0, pa.array(dates).cast(pa.string()), "")
        masks = bloom.bigram_masks(key, f"paper {number}", int(bits[number]), 2)
        bloom.add_bigrams(bytes_of(values), masks, segments, number)
    return bloom.lay_out(frozen(segments), bits.cumsum() - bits, max(1, (int(bits.sum()) + 63) // 64))


def _clean(records: pa.RecordBatch, traits: tuple[Trait, ...], survey: Survey) -> list[pa.Array]:
    """For each trait its text or, for a date, int32[3, n]."""
    cleaned, mothers = [], None
    for trait in traits:
        field = trait.fields[0]
        if trait.role is Role.DATE:
            values = _date_numbers(records, trait, survey)
        elif trait.role is Role.NAME and field.kind is Kind.FULL_NAME:
            values, mothers = clean_full_name(field, records[field.name])
        elif trait.role is Role.NAME:
            values = _whole_name(records, trait, survey)
        else:
            values = clean_text(field, records[field.name], survey)
            if field.kind is Kind.MOTHER_NAME and mothers is not None:
                values = pc.if_else(pc.equal(values, ""), mothers, values)
        cleaned.append(values)
    return cleaned


def _date_numbers(records: pa.RecordBatch, trait: Trait, survey: Survey) -> Array:
    numbers = np.zeros((3, len(records)), np.int32)
    for field in trait.fields:
        if field.kind is Kind.DATE:
            numbers[0], month_day = np.divmod(clean_dates(field, records[field.name], survey), 10_000)
            numbers[1], numbers[2] = np.divmod(month_day, 100)
        else:
            numbers[DATE_PIECES.index(field.kind)] = clean_numbers(field, records[field.name])
    return numbers


def _whole_name(records: pa.RecordBatch, trait: Trait, survey: Survey) -> pa.Array:
    def joined(kind: Kind, blank: str) -> pa.Array:
        pieces = [clean_text(f, records[f.name], survey) for f in trait.fields if f.kind is kind]
        text = fold(pc.binary_join_element_wise(*pieces, " ")) if pieces else pa.repeat("", len(records))
        return pc.if_else(pc.equal(text, ""), blank, text)

    absent = chr(bloom.ABSENT)
    pieces = joined(Kind.GIVEN_NAME, absent), joined(Kind.MIDDLE_NAME, ""), joined(Kind.SURNAME, absent)
    return pc.replace_substring(pc.binary_join_element_wise(*pieces, " "), "  ", " ")
