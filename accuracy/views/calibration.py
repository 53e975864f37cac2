from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext
from django.views.decorators.http import require_GET

from accuracy import charts, findings, wording
from accuracy.forms import CutoffsForm, RoundForm, TargetsForm, TruthForm, VersionForm
from accuracy.models import Finding, Version
from accuracy.plans import plan_of
from accuracy.preview import Series
from accuracy.views.freshness import figures_context
from linkage import access
from linkage.models import Run
from linkage.pipeline.errors import Message
from linkage.pipeline.spec import Cutoffs


@require_GET
def page(request: HttpRequest, run_id: int) -> HttpResponse:
    run = access.finished_run(request, run_id, access.ANALYSTS)
    context = figures_context(request, run)
    plan, versions, rounds = plan_of(run), list(run.versions.select_related("user")), run.rounds.count()
    context |= {
        "versions": versions,
        "truth": findings.truth_of(run),
        "targets_form": TargetsForm(None, plan),
        "round_form": RoundForm(initial={"after": rounds}),
        "truth_form": TruthForm(),
        "others": run.project.runs.filter(state=Run.State.DONE).exclude(pk=run.pk),
    }
    shown = context["shown"]
    if shown.truth and not shown.exact:
        context["truth_problem"] = Message(**shown.truth.content["problem"]).render(gettext)
    if finding := (shown.labels if "sample" in request.GET else shown.best):
        context |= _figures(run, finding, versions)
    return render(request, "accuracy/calibration.html", context)


def _figures(run: Run, finding: Finding, versions: list[Version]) -> dict[str, Any]:
    content, series, curves = finding.content, Series(finding), finding.series["curves"]
    step, suggested = wording.next_step(content, versions[0]), content["suggested"]
    cutoffs = Cutoffs(suggested["lower"], suggested["upper"]) if step == "apply" else run.cutoffs
    rounds = content["rounds"]
    return {
        "finding": finding,
        "found": content,
        "step": step,
        "answered": sum(one["answered"] for one in rounds),
        "asked": sum(one["records"] for one in rounds),
        "figures": wording.figures(content),
        "alternatives": wording.alternatives(content),
        "version_form": VersionForm(initial={**vars(cutoffs), "after": len(versions)}),
        "preview": series.preview(cutoffs),
        "table": series.table(),
        "histogram": charts.score_histogram(finding.series["histogram"], cutoffs),
        "roc": curves and charts.roc({"": curves}),
        "precision_recall": curves and charts.precision_recall({"": curves}),
        "convergence": any(one["ppv"]["estimate"] is not None for one in rounds)
        and charts.convergence(rounds),
    }


@require_GET
def preview(request: HttpRequest, run_id: int) -> HttpResponse:
    run, form = access.finished_run(request, run_id, access.ANALYSTS), CutoffsForm(request.GET)
    kind = Finding.Kind.TRUTH if "exact" in request.GET else Finding.Kind.LABELS
    finding = get_object_or_404(Finding.objects.exclude(content__has_key="problem"), run=run, kind=kind)
    context = {"found": finding.content, "form": form}
    if form.is_valid():
        context["preview"] = Series(finding).preview(form.cutoffs())
    return render(request, "accuracy/preview.html", context)
