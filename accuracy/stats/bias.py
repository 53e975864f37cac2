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
SMALLEST_GROUP = 10  # a rarer value could point to a person, so it is pooled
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
    edges = np.unique(np.nanquantile(numbers, np.arange(1, BANDS) / BANDS, method="higher"))
    texts = [f"{edge:.15g}" for edge in edges]
    names = [f"< {texts[0]}", *(f"{low} – <{high}" for low, high in pairwise(texts)), f"≥ {texts[-1]}"]
    code = np.where(np.isnan(numbers), len(names) + ~present, np.searchsorted(edges, numbers, "right"))
    return Grouping(names, code)


def standardised_differences(one: Floats, other: Floats) -> tuple[Floats, float]:
    """Between two sets of shares: for each group, and for all at once (Yang and Dalton, 2012)."""
    covariance = (np.diag(one + other) - np.outer(one, one) - np.outer(other, other)) / 2
    gap, variance = one - other, np.diag(covariance)
    # Two sets with nothing in common have no variance; they are as far apart as sets can be.
    floor = 1e-4 / len(gap)
    overall = gap @ np.linalg.solve(covariance + np.diag(np.maximum(floor - variance, 0) + 1e-10), gap)
    return gap / np.sqrt(np.maximum(variance, floor)), max(float(overall), 0) ** 0.5


def breakdown(session: Session, grouping: Grouping) -> dict[str, Any]:
    """Plain data. A group's `name` is None for the pooled rest, and empty for missing values."""
    names = [*grouping.names, None, ""]
    records = np.bincount(grouping.code, minlength=len(names))
    linked = np.bincount(grouping.code[session.frame.link != NOBODY], minlength=len(names))
    unlinked = records - linked
    comparable = linked.any() and unlinked.any()
    of_linked, of_unlinked = (counts / max(counts.sum(), 1) for counts in (linked, unlinked))
    differences, overall = standardised_differences(of_linked, of_unlinked)
    groups = []
    for at in np.flatnonzero(records):
        figures = session.figures(grouping.code == at)
        groups.append({
            "name": names[at], "records": int(records[at]), "linked": int(linked[at]),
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
