"""One vote can mark a pair twice: among the votes of its two sources, and among those of the index.

So each binds the other, through the same `verdict`. Verdicts about a relative, and between two versions of
one source, are no business of the index.
"""

from collections.abc import Callable, Iterator
from functools import partial

from django.db.models import F

from linkage.services.stacks import NUMBER_BITS
from review.models import SourcePair

Records = tuple[int, int]  # record_a, record_b
Translator = Callable[[Records], Records | None]  # None for a pair that the other has no place for


def peers(sources: SourcePair) -> Iterator[tuple[SourcePair, Translator, Translator]]:
    """Those that share pairs with `sources`, each with how to name our pairs there, and its pairs here."""
    if sources.subject_a or sources.subject_b or (sources.source_a_id == sources.source_b_id is not None):
        return
    others = SourcePair.objects.filter(project=sources.project_id, subject_a="", subject_b="")
    if sources.source_a_id:
        for index in others.filter(source_a=None):
            yield index, partial(_in_index, sources), partial(_from_index, sources)
    else:
        for other in others.exclude(source_a=None).exclude(source_b=F("source_a")):
            yield other, partial(_from_index, other), partial(_in_index, other)


def _keys(sources: SourcePair) -> list[int]:
    return [sources.source_a_id or 0, sources.source_b_id or sources.source_a_id or 0]


def _in_index(sources: SourcePair, records: Records) -> Records:
    one, other = (key << NUMBER_BITS | record for key, record in zip(_keys(sources), records, strict=True))
    return min(one, other), max(one, other)


def _from_index(sources: SourcePair, records: Records) -> Records | None:
    for way in (records, records[::-1]):
        (key_a, a), (key_b, b) = (divmod(record, 1 << NUMBER_BITS) for record in way)
        if [key_a, key_b] == _keys(sources):
            return a, b
    return None
