"""The linkage report: one HTML file with no script, no outside resource and no personal data."""

import math
from typing import Any

from django.template.loader import render_to_string

from accuracy import wording
from accuracy.models import Finding
from linkage.forms.mapping import KIND_NAMES
from linkage.models import Run
from linkage.pipeline.kinds import on_key_alone
from linkage.pipeline.spec import TOP_SCORE
from linkage.pipeline.version import VERSION
from linkage.services import outcome, people
from review.queue.agreement import agreement

WIDTH, HEIGHT = 300, 200  # of a drawing's plotting area, in the units of its viewBox


def style() -> str:
    return render_to_string("accuracy/report/report.css")


def render_report(run: Run, accuracy: Finding, bias: Finding, quality: Finding) -> str:
    stored, found, curves = outcome.stored(run), accuracy.content, accuracy.series["curves"]
    parts, weights = (stored.summary["scoring"][key] for key in ("parts", "weights"))
    # A column that someone picked may hold anything, so only the run's own coarse fields are reported.
    breakdowns = [one for one in bias.content["breakdowns"] if one["by"] != "column"]
    known = people.population(run) if stored.spec.dedupe else None
    context = {
        "style": style(),
        "run": run,
        "made": accuracy.made,
        "version": VERSION,
        "sources": run.datasets,
        "quality": quality.content["files"],
        "too_few": bias.content["too_few"],
        "spec": stored.spec,
        "key_only": on_key_alone(stored.spec) and not stored.encoded,
        "fields": [(field, KIND_NAMES[field.kind]) for field in stored.spec.fields],
        "weights": [(part, weight / sum(weights)) for part, weight in zip(parts, weights, strict=False)],
        "people": known and not people.is_stale(run, known) and known.grouping.counts["people"],
        "summary": stored.summary,
        "loss": stored.blocking_loss,
        "found": found,
        "figures": wording.figures(found),
        "versions": run.versions.order_by("number"),
        "agreement": agreement(run),
        "breakdowns": wording.titled(breakdowns, stored.spec),
        "histogram": _histogram(accuracy.series["histogram"]["records"], found["current"]),
        "roc": curves and _points([0, *curves["false_rate"]], [0, *curves["true_rate"]]),
    }
    return render_to_string("accuracy/report/report.html", context)


def _points(x: list[float], y: list[float]) -> str:
    """Shares of each axis, as the `points` of an SVG shape."""
    return " ".join(f"{WIDTH * across:.1f},{HEIGHT * (1 - up):.1f}" for across, up in zip(x, y, strict=True))


def _histogram(counts: list[int], cutoffs: dict[str, int]) -> dict[str, Any]:
    """On a log scale that starts below one record."""
    decades = math.ceil(math.log10(max(*counts, 10))) + 0.5
    heights = [(math.log10(count) + 0.5) / decades if count else 0 for count in counts]
    edges = [at / len(counts) for at in range(len(counts) + 1) for _ in "lr"]
    lower, upper = (cutoffs[name] / TOP_SCORE for name in ("lower", "upper"))
    return {
        "outline": _points(edges, [0, *(height for height in heights for _ in "lr"), 0]),
        "zone": _points([lower, lower, upper, upper], [0, 1, 1, 0]),
        "ticks": [
            (round(HEIGHT * (1 - (power + 0.5) / decades)), 10**power) for power in range(int(decades) + 1)
        ],
    }
