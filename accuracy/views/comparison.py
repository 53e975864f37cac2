"""Two runs of a project, side by side."""

from typing import Any

import numpy as np
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET

from accuracy import charts, wording
from accuracy.views.freshness import figures_context
from linkage import access
from linkage.models import Run
from linkage.pipeline.shared.results import Array
from linkage.services import outcome


@require_GET
def page(request: HttpRequest, run_id: int) -> HttpResponse:
    run, other_id = (
        access.finished_run(request, run_id, access.ANALYSTS),
        request.GET.get("other", str(run_id)),
    )
    if not other_id.isdecimal() or len(other_id) > 18:
        raise Http404
    other = get_object_or_404(run.project.runs, pk=other_id, state=Run.State.DONE)
    sides = [figures_context(request, each) for each in (run, other)]
    jobs = [side["job"] for side in sides if side["job"]]
    context: dict[str, Any] = {"run": run, "tab": "accuracy:calibration", "job": jobs[-1] if jobs else None}
    context["shown"] = {"stale": any(side["shown"].stale for side in sides)}
    if all(side["shown"].best for side in sides):
        found = [side["shown"].best for side in sides]
        named = {
            f"{each} ({each.method_name})": one.series["curves"]
            for each, one in zip((run, other), found, strict=True)
        }
        curves = {name: curve for name, curve in named.items() if curve}
        context |= {
            "sides": [
                {"run": each, "found": one.content} for each, one in zip((run, other), found, strict=True)
            ],
            "figures": list(zip(*(wording.figures(one.content) for one in found), strict=False)),
            "overlap": _overlap(run, other),
            "roc": curves and charts.roc(curves),
            "precision_recall": curves and charts.precision_recall(curves),
        }
    return render(request, "accuracy/comparison.html", context)


def _overlap(run: Run, other: Run) -> dict[str, Any] | None:
    """Links that both runs make, and those that only one does, if they read the same files."""
    if list(run.datasets.values()) != list(other.datasets.values()):
        return None
    links = [_links(run), _links(other)]
    shared = len(np.intersect1d(links[0], links[1], assume_unique=True))
    return {"shared": shared, "only": [len(each) - shared for each in links]}


def _links(run: Run) -> Array:
    decisions = outcome.current(run)
    return np.asarray(decisions.row_a.astype(np.int64) << 32 | decisions.row_b)[decisions.linked]
