"""One B record, and a manager's search of file A for its partner."""

import numpy as np
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext, gettext_noop
from django.views.decorators.http import require_http_methods

from linkage import access, audit
from linkage.pipeline.errors import InputError
from linkage.pipeline.shared.results import Columns
from linkage.services import outcome
from linkage.services.field_titles import titles
from review.forms import LookupForm
from review.pairs import listing, lookup
from review.pairs.search import standing_of
from review.verdicts.places import queue_of


@require_http_methods(["GET", "POST"])
def page(request: HttpRequest, run_id: int, row_b: int) -> HttpResponse:
    run, user = access.finished_run(request, run_id, access.MANAGERS), access.user(request)
    stored, form = outcome.stored(run), LookupForm(request.POST or None)
    if row_b >= stored.count_b:
        raise Http404
    if form.is_valid():
        try:
            lookup.ask(user, run, row_b, form.cleaned_data["text"])
            return redirect("review:record", run_id, row_b)
        except InputError as error:
            form.add_error("text", error.message.render(gettext))
    job, queue = lookup.latest(run, row_b), queue_of(run)
    result = (job and job.result) or {}
    rows = np.array(result.get("rows", []), np.int64), np.full(len(result.get("rows", [])), row_b)
    found = Columns(*(stored.candidates.oriented(*rows) if stored.spec.dedupe else rows))
    standing = standing_of(run, found, [row_b, *found.row_b.tolist()])
    listed = (
        standing.pairs.find(found.row_a, found.row_b) if result else np.array(standing.pairs.of(row_b), int)
    )
    (record,) = stored.records("b", [row_b]).to_pylist()
    audit.record(
        user, run.project, gettext_noop("Was shown row %(row)s of B in run %(run)s"), row=row_b, run=run_id
    )
    shown = {
        "run": run,
        "form": form,
        "job": job,
        "result": result,
        "record": record,
        "values": list(zip(titles(stored.spec), list(record.values())[2:], strict=False)),
        "rows": listing.rows(user, queue, standing, listed, listing.blind(queue, standing.pairs)),
        "titles": titles(stored.spec),
        "tab": "review:pairs",
    }
    return render(request, "review/record.html", shown)
