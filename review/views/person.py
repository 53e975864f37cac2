"""One person's page, named by any of their records, where a manager splits and merges."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext
from django.views.decorators.http import require_GET, require_POST

from linkage import access, audit
from linkage.models import Run
from linkage.people import lives
from linkage.pipeline.errors import InputError
from linkage.services import outcome, people
from review.forms import SettleForm
from review.people import finding, settling, sheet
from review.people.sight import Sight
from review.verdicts.places import queue_of
from review.views.people import grouped_run, regrouping, row_in


def _run_with(request: HttpRequest, run_id: int, row: int) -> Run:
    run = grouped_run(request, run_id, access.MANAGERS)
    if row >= outcome.stored(run).count_b:
        raise Http404
    return run


@require_GET
def page(request: HttpRequest, run_id: int, row: int) -> HttpResponse:
    """With `?with=ROW`, that record's person stands beside this one."""
    run = _run_with(request, run_id, row)
    other, known = row_in(request, "with", run), people.population(run)
    shown: dict[str, Any] = {"run": run, "row": row, "tab": "review:people"}
    if known is None:
        return render(request, "review/people/page.html", shown | {"job": regrouping(request, run)})
    sight = Sight(queue_of(run), known)
    own = sight.rows(row).tolist()
    theirs = [] if other is None or other in own else sight.rows(other).tolist()
    rows = (own + theirs)[: settling.MOST_RECORDS]
    records, near = sight.records(rows), [] if theirs else finding.nearest(sight, row)
    audit.saw_records(access.user(request), run, rows + near)
    superseded = run.superseded
    stale = not superseded and settling.decided_since(sight.queue, rows, known.grouping.knew)
    whole = len(rows) == len(own + theirs)
    lines = sheet.lines(sight.stored, records, len(own))
    shown |= {
        "name": sight.name(sight.records([row])[0]),
        "person": sight.person_id(row),
        "size": len(own),
        "other": other if theirs else None,
        "records": records,
        "when": lives.as_text(known.lives.seen[rows]),
        "lines": lines,
        "titles": sight.titles,
        "doubts": sight.doubts(row),
        "sampled": len(sight.blind) > 0,
        "links": [] if theirs or stale else sheet.links(sight, records),
        "listed": sight.listed(near),
        "merging": row,
        "whole": whole,
        "open": whole and len(rows) > 1 and not stale and not superseded,
        "stale": stale,
        "job": regrouping(request, run) if stale else None,
        "form": SettleForm(initial={"knew": known.grouping.knew, "rows": " ".join(map(str, rows))}),
    }
    return render(request, "review/people/person.html", shown)


@require_POST
def settle(request: HttpRequest, run_id: int, row: int) -> HttpResponse:
    run, form = _run_with(request, run_id, row), SettleForm(request.POST)
    if not form.is_valid():
        raise BadRequest
    given = form.cleaned_data
    ticked = [each for each in given["rows"] if str(each) in request.POST.getlist("other")]
    try:
        if "split" in request.POST:
            settling.split(access.user(request), run, other=ticked, **given)
        elif ticked:
            raise InputError("Some records were ticked as someone else's, so nothing was confirmed.")
        else:
            settling.merge(access.user(request), run, **given)
        messages.success(request, gettext("Your decision is saved."))
    except InputError as error:
        messages.error(request, error.message.render(gettext))
    return redirect(reverse("review:person", args=[run_id, row]))
