from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from accuracy import plans, wording
from accuracy.findings import Depth
from accuracy.views.freshness import figures_context
from linkage import access, exports
from linkage.models import Run


@require_http_methods(["GET", "POST"])
def page(request: HttpRequest, run_id: int) -> HttpResponse:
    run = access.finished_run(request, run_id, access.ANALYSTS)
    columns = _columns(run)
    if request.method == "POST":
        if request.POST.get("column") not in columns:
            raise Http404
        plans.set_bias_column(
            access.user(request), run, request.POST["column"], shown="remove" not in request.POST
        )
        return redirect("accuracy:bias", run.pk)
    context, chosen = figures_context(request, run, Depth.BIAS), plans.plan_of(run).bias_columns
    if finding := context["shown"].bias:
        context["found"] = finding.content
        context["breakdowns"] = wording.titled(finding.content["breakdowns"], run.asked)
    return render(
        request, "accuracy/bias.html", context | {"columns": [c for c in columns if c not in chosen]}
    )


def _columns(run: Run) -> list[str]:
    """Those of B that cannot tell who a record is about."""
    personal = exports.identifying(run).get("b" if run.dataset_b else "a")
    return (
        [] if personal is None else [c for c in (run.dataset_b or run.dataset_a).columns if c not in personal]
    )
