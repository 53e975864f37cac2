import base64
import hashlib

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header
from django.utils.translation import gettext_noop
from django.views.decorators.http import require_GET

from accuracy import findings, report
from accuracy.findings import Depth
from accuracy.views.freshness import figures_context
from linkage import access, audit


@require_GET
def page(request: HttpRequest, run_id: int) -> HttpResponse:
    run = access.finished_run(request, run_id, access.ANALYSTS)
    context = figures_context(request, run, Depth.REPORT)
    if (shown := context["shown"]).best and shown.quality:
        context["found"] = shown.best.content
    return render(request, "accuracy/report.html", context)


@require_GET
def file(request: HttpRequest, run_id: int) -> HttpResponse:
    run = access.finished_run(request, run_id, access.ANALYSTS)
    shown = findings.stored(run, Depth.REPORT)
    accuracy, bias, quality = shown.best, shown.bias, shown.quality
    # The report says when its figures were made, so newer labels may wait. Newer cutoffs may not.
    changed = run.versions.latest("number").created
    if not (accuracy and bias and quality) or (shown.stale and min(accuracy.made, bias.made) < changed):
        return redirect("accuracy:report", run.pk)
    audit.record(
        access.user(request), run.project, gettext_noop("Took the report of run %(run)s"), run=run.pk
    )
    digest = base64.b64encode(hashlib.sha256(report.style().encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; frame-ancestors 'none'"
    disposition = content_disposition_header("download" in request.GET, f"linkage-report-{run.pk}.html")
    headers = {"Content-Security-Policy": policy, "Content-Disposition": disposition}
    return HttpResponse(report.render_report(run, accuracy, bias, quality), headers=headers)
