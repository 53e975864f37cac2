from typing import Any

from django.utils.translation import gettext as _

LARGEST = 20  # groups of this many records or more share a bar


def group_sizes(sizes: list[list[int]]) -> dict[str, Any]:
    """From pairs of a size and its people."""
    bars = [0] * min(sizes[-1][0], LARGEST)
    for size, people in sizes:
        bars[min(size, LARGEST) - 1] += people
    names = [f"{size}{'+' * (size == LARGEST)}" for size in range(1, len(bars) + 1)]
    trace: dict[str, Any] = {
        "type": "bar",
        "x": names,
        "y": [count or None for count in bars],
        "hoverinfo": "skip",
    }
    trace |= {"texttemplate": "%{y:,}", "textposition": "outside", "cliponaxis": False}
    layout = {
        "xaxis": {"title": {"text": _("Records of one person")}, "type": "category", "showgrid": False},
        "yaxis": {"title": {"text": _("People (log scale)")}, "type": "log", "dtick": 1, "tickformat": ",d"},
    }
    return {"data": [trace], "layout": layout}
