"""A run's three zones as they stand: their sizes, and the histogram of scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from django.utils.translation import gettext as _

from linkage.pipeline.shared.results import Decisions, Zone
from linkage.pipeline.spec import TOP_SCORE, Cutoffs

BIN_WIDTH = 50


@dataclass(frozen=True)
class Sizes:
    """Counts of B records. One without any candidate is a non-match."""

    records: int
    match: int
    dubious: int
    awaiting: int
    links: int

    @property
    def non_match(self) -> int:
        return self.records - self.match - self.dubious

    @property
    def linked_share(self) -> float | None:
        return self.links / self.records if self.records else None


def sizes(decisions: Decisions, records: int) -> Sizes:
    counted = (
        decisions.zone == Zone.MATCH,
        decisions.zone == Zone.DUBIOUS,
        decisions.awaiting,
        decisions.linked,
    )
    return Sizes(records, *(int(np.count_nonzero(each)) for each in counted))


def histogram(decisions: Decisions, cutoffs: Cutoffs) -> dict[str, Any]:
    """A Plotly figure of each B record's score, by zone. The scale is logarithmic: the dubious are few."""
    count = TOP_SCORE // BIN_WIDTH
    bins = np.minimum(decisions.score.astype(np.int64) // BIN_WIDTH, count - 1)
    first = max(min(int(bins.min(initial=count)), cutoffs.lower // BIN_WIDTH) - 2, 0)
    styles = {
        Zone.DUBIOUS: (_("Dubious"), "var(--dubious)"),
        Zone.NON_MATCH: (_("Non-match"), "var(--non-match)"),
        Zone.MATCH: (_("Match"), "var(--match)"),
    }
    data = []
    for zone, (name, colour) in styles.items():
        heights = np.bincount(bins[decisions.zone == zone], minlength=count)
        filled = np.flatnonzero(heights)
        bars = {"x": (filled * BIN_WIDTH + BIN_WIDTH // 2).tolist(), "y": heights[filled].tolist()}
        look = {"marker": {"color": colour}, "width": 0.85 * BIN_WIDTH, "legendrank": int(zone)}
        data.append({"type": "bar", "name": name, "hovertemplate": "%{y:,}", **bars, **look})
    marks = [(cutoffs.lower, _("Lower cutoff"), "right"), (cutoffs.upper, _("Upper cutoff"), "left")]
    if cutoffs.lower == cutoffs.upper:
        marks = [(cutoffs.lower, _("Both cutoffs"), "center")]
    line = {"type": "line", "yref": "paper", "y0": 0, "y1": 1}
    dashes = {"line": {"color": "var(--text)", "width": 1.5, "dash": "dash"}}
    label = {
        "yref": "paper",
        "y": 1,
        "yanchor": "bottom",
        "showarrow": False,
        "font": {"color": "var(--text)"},
    }
    layout = {
        "barmode": "stack",
        "legend": {"y": 1.1, "traceorder": "normal"},
        "hovermode": "x unified",
        "xaxis": {
            "title": {"text": _("Score of the best candidate")},
            "range": [first * BIN_WIDTH, TOP_SCORE + 3 * BIN_WIDTH],
            "tickformat": "d",
            "hoverformat": "d",
            "showgrid": False,
        },
        "yaxis": {"title": {"text": _("Records (log scale)")}, "type": "log", "dtick": 1, "tickformat": ",d"},
        "shapes": [line | dashes | {"x0": at, "x1": at} for at, _name, _side in marks],
        "annotations": [label | {"x": at, "text": name, "xanchor": side} for at, name, side in marks],
    }
    return {"data": data, "layout": layout}
