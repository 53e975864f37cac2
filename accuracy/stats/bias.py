"""Linkage bias: how linked B records differ from unlinked ones, and how accurate each subgroup is."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from accuracy.stats.frame import NOBODY, Indices
from accuracy.stats.intervals import Floats
from accuracy.stats.session import Session

MOST_GROUPS = 30
SMALLEST_GROUP = 10  # people; a smaller group could point to one of them
BANDS = 5
NOTABLE = 0.1  # the usual threshold for a standardised difference


@dataclass(frozen=True)
class Grouping:
    """A group for each B record. After the named groups come the pooled rest, then the missing."""

    names: list[str]
    code: Indices


def by_value(values: pa.ChunkedArray) -> Grouping:
    """The commonest values, in their own order. An empty text is missing."""
    counts = pa.Table.from_struct_array(pc.value_counts(values.filter(pc.not_equal(values, ""))))
    common = counts.filter(pc.field("counts") >= SMALLEST_GROUP)
    common = common.sort_by([("counts", "descending"), ("values", "ascending")])[:MOST_GROUPS]
    names = sorted(common["values"].to_pylist(), key=lambda name: (name.isdigit() and len(name), name))
    code = pc.index_in(values, pa.array([*names, None, ""], values.type)).fill_null(len(names))
    return Grouping(names, code.to_numpy().astype(np.intp))


def by_column(values: pa.ChunkedArray) -> Grouping:
    """Like `by_value`, but a quantity with many values, such as an age, is cut into fifths."""
    values = pc.utf8_trim_whitespace(pc.replace_substring(values, "\0", " "))  # PostgreSQL stores no NUL
    numeric = pc.match_substring_regex(values, r"^-?(?:0|[1-9]\d{0,14})(?:\.\d+)?$")
    present = pc.not_equal(values, "").to_numpy()
    if pc.count_distinct(values).as_py() <= MOST_GROUPS or numeric.to_numpy().sum() < 0.95 * present.sum():
        return by_value(values)
    numbers = pc.if_else(numeric, values, "nan").cast(pa.float64()).to_numpy()
    edges = np.nanquantile(numbers, np.arange(1, BANDS) / BANDS, method="higher")
    # Rounded, since an edge is some record's own value.
    edges = np.unique([float(f"{edge:.4g}") for edge in edges])
    texts = [f"{edge:.15g}" for edge in edges]
    names = [f"< {texts[0]}", *(f"{low} – <{high}" for low, high in pairwise(texts)), f"≥ {texts[-1]}"]
    code = np.where(np.isnan(numbers), len(names) + ~present, np.searchsorted(edges, numbers, "right"))
    return Grouping(names, code)


def without_small_groups(grouping: Grouping, people: Indices) -> tuple[Indices, int | None]:
    """Codes under which no group has under ten `people`; and the named group that took in the rest, if any.

    Small groups join the pooled rest. If that is small too it joins the smallest other group: were it
    merely left out, the totals would give it away.
    """
    rest, count = len(grouping.names), len(grouping.names) + 2

    def sizes(code: Indices) -> Indices:
        return np.bincount(np.unique(people * count + code) % count, minlength=count)

    code = np.where(sizes(grouping.code)[grouping.code] < SMALLEST_GROUP, rest, grouping.code)
    held = sizes(code)
    large = np.flatnonzero(held >= SMALLEST_GROUP)
    if not 0 < held[rest] < SMALLEST_GROUP or not len(large):
        return code, None
    host = int(large[held[large].argmin()])
    return np.where(code == rest, host, code), host


def standardised_differences(one: Floats, other: Floats) -> tuple[Floats, float]:
    """Between two sets of shares: for each group, and for all at once (Yang and Dalton, 2012)."""
    covariance = (np.diag(one + other) - np.outer(one, one) - np.outer(other, other)) / 2
    gap, variance = one - other, np.diag(covariance)
    # Two sets with nothing in common have no variance; they are as far apart as sets can be.
    floor = 1e-4 / len(gap)
    overall = gap @ np.linalg.solve(covariance + np.diag(np.maximum(floor - variance, 0) + 1e-10), gap)
    return gap / np.sqrt(np.maximum(variance, floor)), max(float(overall), 0) ** 0.5


def breakdown(session: Session, grouping: Grouping, people: Indices) -> dict[str, Any]:
    """Plain data. A group's `name` is None for the pooled rest, and empty for missing values.

    `people` gives each B record a number, which the records of one person share.
    """
    names = [*grouping.names, None, ""]
    code, host = without_small_groups(grouping, people)
    records = np.bincount(code, minlength=len(names))
    linked = np.bincount(code[session.frame.link != NOBODY], minlength=len(names))
    unlinked = records - linked
    comparable = linked.any() and unlinked.any()
    of_linked, of_unlinked = (counts / max(counts.sum(), 1) for counts in (linked, unlinked))
    differences, overall = standardised_differences(of_linked, of_unlinked)
    groups = []
    for at in np.flatnonzero(records):
        figures = session.figures(code == at)
        groups.append({
            "name": names[at], "with_rest": bool(at == host),
            "records": int(records[at]), "linked": int(linked[at]),
            "link_rate": linked[at] / records[at], "of_linked": of_linked[at], "of_unlinked": of_unlinked[at],
            "difference": differences[at] if comparable else None,
            "notable": bool(comparable and abs(differences[at]) >= NOTABLE),
            "sensitivity": figures["sensitivity"].plain(), "ppv": figures["ppv"].plain(),
        })  # fmt: skip
    return {
        "groups": groups,
        "measured": session.weighting.complete,
        "difference": overall if comparable else None,
        "notable": any(group["notable"] for group in groups),
    }
