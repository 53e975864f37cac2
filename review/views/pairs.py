"""A manager's search of all pairs, and the page where one can be overruled."""

from typing import Any

import numpy as np
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext, gettext_noop
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from linkage import access, audit, outcome
from linkage.field_titles import title_of, titles
from linkage.models import Run
from linkage.pipeline.results import DecidedBy, Zone
from review import cards, votes
from review.forms import ZONES, OverruleForm, SearchForm
from review.models import Queue, State, Vote
from review.pairs import pair_name, queue_of
from review.search import Standing, search, standing_of

PAGE = 25
DECIDERS = {
    DecidedBy.KEY: _("by the shared key"),
    DecidedBy.RULE: _("by a rule"),
    DecidedBy.CUTOFF: _("by the cutoffs"),
    DecidedBy.MODEL: _("by the model, for now"),
    DecidedBy.REVIEWER: _("by a person"),
}


def _blind_rows(queue: Queue) -> set[int]:
    """B records drawn for calibration and not yet settled. Managers label these too, so they stay blind."""
    tasks = queue.tasks.filter(calibration=True, state__in=[State.OPEN, State.DISPUTED])
    return set(tasks.values_list("pair__row_b", flat=True))


def _figures(run: Run, standing: Standing, candidate: int) -> dict[str, Any]:
    candidates, zone = outcome.stored(run).candidates, standing.zone(candidate)
    entry = standing.decision[candidate]
    chance = standing.decisions.probability[entry] if entry >= 0 else np.nan
    return {
        "score": int(candidates.score[candidate]),
        "probability": None if np.isnan(chance) else float(chance),
        "zone": gettext("Rival") if zone is None else ZONES[Zone(zone)],
        "zone_class": "" if zone is None else Zone(zone).name.lower().replace("_", "-"),
        "linked": standing.linked(candidate),
        "decider": DECIDERS.get(standing.decided_by(candidate), ""),
        "label": standing.outcome(candidate),
    }


@require_http_methods(["GET", "POST"])
def pairs(request: HttpRequest, run_id: int) -> HttpResponse:
    """The search is posted and kept in the session, because a name must not appear in an address."""
    run = access.finished_run(request, run_id, access.MANAGERS)
    key = f"pair-search-{run_id}"
    if request.method == "POST":
        request.session[key] = {name: request.POST.get(name, "")[:200] for name in SearchForm.base_fields}
        return redirect("review:pairs", run_id)
    form, queue, standing = SearchForm(request.session.get(key, {})), queue_of(run), standing_of(run)
    stored, blind, withheld = outcome.stored(run), _blind_rows(queue), False
    found = search(run, standing, form.query()) if form.is_valid() else np.empty(0, np.int64)
    if len(found) and blind and form.query().tells_score:
        found, withheld = found[~np.isin(stored.candidates.row_b[found], list(blind))], True
    page = Paginator(range(len(found)), PAGE).get_page(request.GET.get("page"))
    listed = found[list(page)]
    rows_a, rows_b = stored.candidates.row_a[listed].tolist(), stored.candidates.row_b[listed].tolist()
    rows = [
        {
            "card": cards.card_of(queue, row_a, row_b, blind=True, brief=True),
            "figures": None if row_b in blind else _figures(run, standing, candidate),
        }
        for candidate, row_a, row_b in zip(listed.tolist(), rows_a, rows_b, strict=True)
    ]
    if rows:
        _audit_shown(request, run, rows_a, rows_b)
    shown = {"run": run, "form": form, "page": page, "rows": rows, "titles": titles(stored.spec)}
    return render(request, "review/pairs.html", {**shown, "withheld": withheld})


@require_http_methods(["GET", "POST"])
def pair(request: HttpRequest, run_id: int, row_a: int, row_b: int) -> HttpResponse:
    run, user = access.finished_run(request, run_id, access.MANAGERS), access.user(request)
    queue, stored = queue_of(run), outcome.stored(run)
    if row_a >= stored.count_a or row_b >= stored.count_b:
        raise Http404
    candidate = int(stored.candidates.find([row_a], [row_b])[0])
    if candidate < 0:
        raise Http404
    form = OverruleForm(request.POST or None)
    if form.is_valid():
        votes.overrule(run, user, row_a, row_b, **form.cleaned_data)
        messages.success(request, gettext("Your decision is saved."))
        return redirect("review:pair", run_id, row_a, row_b)
    _audit_shown(request, run, [row_a], [row_b])
    blind = row_b in _blind_rows(queue)
    card = cards.card_of(queue, row_a, row_b, blind=blind)
    shown: dict[str, Any] = {"run": run, "form": form, "card": card, "blind": blind, "tab": "review:pairs"}
    if not blind:
        given = Vote.objects.filter(pair__files=queue.files, pair__row_a=row_a, pair__row_b=row_b)
        shown |= {
            "figures": _figures(run, standing_of(run), candidate),
            "evidence": _evidence(run, candidate),
            "votes": given.select_related("user").order_by("-pk"),
            "overruled": given.filter(user=user, kind=Vote.Kind.OVERRULE, current=True).exists(),
        }
    return render(request, "review/pair.html", shown)


def _evidence(run: Run, candidate: int) -> list[dict[str, Any]]:
    """What each field added to the model's log-odds, and that as a share of the largest."""
    from linkage.pipeline.model.retrain import explain  # Heavy, and only this page needs it.

    stored = outcome.stored(run)
    if np.isnan(stored.candidates.probability[candidate]):
        return []
    odds = explain(stored, candidate)
    largest = max(map(abs, odds.values()), default=0) or 1
    return [
        {"title": title_of(name, stored.spec), "odds": value, "share": abs(value) / largest}
        for name, value in odds.items()
    ]


def _audit_shown(request: HttpRequest, run: Run, rows_a: list[int], rows_b: list[int]) -> None:
    action = gettext_noop("Was shown %(pairs)s of run %(run)s")
    names = ", ".join(map(pair_name, rows_a, rows_b))
    audit.record(access.user(request), run.project, action, pairs=names, run=run.pk)
