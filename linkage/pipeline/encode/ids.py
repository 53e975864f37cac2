"""An encoded file holds its ids as they are, so an id that tells who somebody is must be refused."""

import re

import numpy as np
import pyarrow as pa
from anyascii import anyascii

from linkage.pipeline.errors import InputError, Message
from linkage.pipeline.kinds import kind_of
from linkage.pipeline.kinds.headers import meaning, words
from linkage.pipeline.spec import Side, Spec

LOOKED_AT = 200  # records of each batch
MOST_TELLING = 0.2  # share of them; a random id passes for a CPF once in a hundred

_TELLING = Message(
    "The id is handed over as it is, and column %(column)s could tell who a record is about. Use a column of "
    "meaningless numbers as the id, or none."
).template
_NAME_OR_EMAIL = re.compile(r"[A-Z'.,-]{2,}(?: +[A-Z'.,-]+)+|\S+@\S+\.\S+")


def check_id_column(spec: Spec, side: Side) -> None:
    """By the spec alone: the id is also a field or the key, or its header is that of personal data."""
    if (column := spec.id_column(side)) is None:
        return
    hidden = {spec.key_column(side), *(name for field in spec.fields for name in field.columns(side))}
    about = meaning(column)
    # `patient_no` and `person` head serial numbers as often as names, so their values decide.
    unclear = about and about.kind == "full_name" and not re.search("name|nom|nm", words(column))
    if column in hidden or (about and about.kind and not unclear and words(column) != "numero"):
        raise InputError(_TELLING, column=column)


def check_ids(records: pa.RecordBatch, spec: Spec, side: Side) -> None:
    """By the values, whatever the header: names, e-mail addresses, CPFs, or made from a record's fields."""
    if (column := spec.id_column(side)) is None:
        return
    some = records.take(np.arange(0, len(records), len(records) // LOOKED_AT + 1)).to_pylist()
    names = {field.name for field in spec.fields if kind_of(field).is_name}
    telling = [_tells(record, names) for record in some if record["id"]]
    if sum(telling) > max(MOST_TELLING * len(telling), len(telling) > 1):
        raise InputError(_TELLING, column=column)


def _tells(record: dict[str, str], names: set[str]) -> bool:
    texts = {name: anyascii(value).upper() for name, value in record.items()}
    given = texts.pop("id")
    pieces = [word for name in names for word in re.findall(r"[A-Z]{4,}", texts[name])]
    pieces += [bare for value in texts.values() if len(bare := _bare(value)) >= 8]
    return bool(_NAME_OR_EMAIL.fullmatch(given)) or _is_cpf(given) or any(p in _bare(given) for p in pieces)


def _bare(text: str) -> str:
    return re.sub(r"[^A-Z0-9]", "", text)


def _is_cpf(text: str) -> bool:
    """Eleven digits, of which the last two check the others."""
    if not re.fullmatch(r"\d{3}\.?\d{3}\.?\d{3}-?\d\d", text):
        return False
    digits = np.array(list(_bare(text)), int)
    return all(digits[:end] @ np.arange(end + 1, 1, -1) * 10 % 11 % 10 == digits[end] for end in (9, 10))
