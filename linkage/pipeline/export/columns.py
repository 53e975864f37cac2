"""Which columns of a file could tell who a record is about, and so stay out of a data mart."""

import re

from linkage.pipeline.guess.columns import SAMPLE_ROWS
from linkage.pipeline.guess.headers import EVENT
from linkage.pipeline.guess.values import Sample
from linkage.pipeline.read import Table
from linkage.pipeline.spec import Kind, Side, Spec

_COARSE_KINDS = (Kind.SEX, Kind.CATEGORY)
_COARSE_SUBJECTS = ("municipality", "city", "county", "occupation")
_NAMING_WORDS = r"\b(?:names?|nome\w*|nm|notes?|comments?|obs\w*)\b"


def identifying_columns(table: Table, spec: Spec, side: Side) -> list[str]:
    """What was linked on, bar sex and categories, and whatever else looks personal. In doubt, it is."""
    head = table.head(SAMPLE_ROWS)
    linked_on = {spec.id_column(side), spec.key_column(side)}
    linked_on |= {c for field in spec.fields if field.kind not in _COARSE_KINDS for c in field.columns(side)}
    return [c for c in table.columns if c in linked_on or _looks_personal(Sample(c, head[c]))]


def _looks_personal(sample: Sample) -> bool:
    about = sample.meaning
    if about is not None and about != EVENT:
        return about.kind not in _COARSE_KINDS and about.subject not in _COARSE_SUBJECTS
    if re.search(_NAMING_WORDS, sample.words):
        return True
    if sample.shape == "empty":
        return about is None
    if sample.shape == "date":
        return about is None and sample.years_spanned > 15
    varied = sample.distinct_share > (0.5 if about else 0.1)
    if sample.shape in ("number", "code"):
        return varied and sample.mostly(r".{7,}")
    return varied and sample.shape in ("email", "name", "word", "text") and sample.mostly(r".{4,}")
