"""Plotly figures, from stored findings."""

from typing import Any

from django.utils.html import escape
from django.utils.translation import gettext as _

from linkage.pipeline.spec import TOP_SCORE, Cutoffs

Figure = dict[str, Any]


def score_histogram(counts: dict[str, list[int]], cutoffs: Cutoffs) -> Figure:
    """calibration.js moves the shapes and their captions: the lower cutoff, the upper, the band between."""
    width = TOP_SCORE // len(counts["records"])
    first = next((at for at, count in enumerate(counts["records"]) if count), 0) * width
    bins = {"x0": width / 2, "dx": width}
    traces = [
        {
            "type": "bar",
            "name": _("All records"),
            "y": counts["records"],
            "marker": {"color": "var(--line)"},
            **bins,
        }
    ]
    for key, name, colour, symbol in (
        ("match", _("Labelled match"), "var(--match)", "circle"),
        ("non_match", _("Labelled non-match"), "var(--danger)", "x"),
        ("unsure", _("Unsure"), "var(--dubious)", "diamond"),
    ):
        if any(counts[key]):
            marker = {"color": colour, "symbol": symbol, "size": 7}
            values = [count or None for count in counts[key]]
            traces.append({"mode": "markers", "name": name, "y": values, "marker": marker, **bins})
    full = {"yref": "paper", "y0": 0, "y1": 1}
    lines = [
        {"type": "line", "x0": x, "x1": x, "line": {"color": "var(--text)", "width": 2}, **full}
        for x in (cutoffs.lower, cutoffs.upper)
    ]
    band = {
        "type": "rect",
        "x0": cutoffs.lower,
        "x1": cutoffs.upper,
        "fillcolor": "var(--dubious-soft)",
        "line": {"width": 0},
        "layer": "below",
        **full,
    }
    handle = {
        "yref": "paper",
        "y": 1,
        "yanchor": "top",
        "showarrow": False,
        "bgcolor": "var(--text)",
        "borderpad": 3,
        "font": {"color": "var(--surface)", "size": 12},
    }
    layout = {
        "xaxis": {
            "title": {"text": _("Score")},
            "range": [max(min(first, cutoffs.lower) - width, 0), TOP_SCORE + width],
            "tickformat": "d",
            "showgrid": False,
        },
        "yaxis": {"title": {"text": _("Records (log scale)")}, "type": "log", "dtick": 1, "showgrid": False},
        "bargap": 0.08,
        "showlegend": True,
        "shapes": [*lines, band],
        "annotations": [
            {"x": cutoffs.lower, "xanchor": "right", "text": "◂ " + _("Lower"), **handle},
            {"x": cutoffs.upper, "xanchor": "left", "text": _("Upper") + " ▸", **handle},
        ],
    }
    return {"data": traces, "layout": layout}


def roc(curves: dict[str, dict[str, Any]]) -> Figure:
    """One line for each named set of curves."""
    lines = [
        _line(name, curve, [0, *curve["false_rate"]], [0, *curve["true_rate"]])
        for name, curve in curves.items()
    ]
    return _square(lines, _("False pairs accepted"), _("True pairs accepted"))


def precision_recall(curves: dict[str, dict[str, Any]]) -> Figure:
    lines = [
        _line(name, curve, [0, *curve["true_rate"]], [curve["precision"][0], *curve["precision"]])
        for name, curve in curves.items()
    ]
    return _square(lines, _("Recall"), _("Precision"))


def _line(name: str, curve: dict[str, Any], x: list[float], y: list[float]) -> Figure:
    hover = _("Cutoff") + " %{customdata}<br>%{x:.2%}, %{y:.2%}<extra></extra>"
    cutoffs = [TOP_SCORE, *curve["cutoff"]]
    return {
        "mode": "lines",
        "name": escape(name),
        "x": x,
        "y": y,
        "customdata": cutoffs,
        "hovertemplate": hover,
    }


def _square(lines: list[Figure], x: str, y: str) -> Figure:
    shares = {"range": [-0.02, 1.02], "tickformat": ".1~%", "fixedrange": False}
    axes = {"xaxis": {"title": {"text": x}, **shares}, "yaxis": {"title": {"text": y}, **shares}}
    return {
        "data": lines,
        "layout": axes | {"showlegend": len(lines) > 1},
        "config": {"showTips": False, "doubleClick": "reset"},
    }


def convergence(rounds: list[dict[str, Any]]) -> Figure:
    traces = []
    for key, name, shift in (("sensitivity", _("Sensitivity"), -0.05), ("ppv", _("PPV"), 0.05)):
        known = [(one["number"], one[key]) for one in rounds if one[key]["estimate"] is not None]
        bars = {
            "array": [figure["high"] - figure["estimate"] for _number, figure in known],
            "arrayminus": [figure["estimate"] - figure["low"] for _number, figure in known],
        }
        x, y = (
            [number + shift for number, _figure in known],
            [figure["estimate"] for _number, figure in known],
        )
        traces.append(
            {"mode": "lines+markers", "name": name, "x": x, "y": y, "error_y": bars, "hoverinfo": "y+name"}
        )
    xaxis = {"title": {"text": _("Round")}, "dtick": 1, "range": [0.5, len(rounds) + 0.5], "showgrid": False}
    return {"data": traces, "layout": {"xaxis": xaxis, "yaxis": {"tickformat": ".1%"}}}
