"""The pages where a manager settles contradictions, and sees the verdicts that have lapsed."""

import numpy as np
from django.contrib import messages
from django.core.exceptions import BadRequest
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext
from django.views.decorators.http import require_GET, require_http_methods

from linkage import access, audit
from review.desk import cards
from review.forms import KnowingForm
from review.models import Vote
from review.pairs import listing
from review.verdicts import Label, conflicts, history, labels
from review.verdicts.places import newest_vote, queue_of

PAGE = 10


@require_http_methods(["GET", "POST"])
def page(request: HttpRequest, run_id: int) -> HttpResponse:
    run, user = access.finished_run(request, run_id, access.MANAGERS), access.user(request)
    if request.method == "POST":
        form, choice = KnowingForm(request.POST), request.POST.get("imported")
        if not form.is_valid() or choice not in ("accept", "refuse"):
            raise BadRequest
        count = conflicts.settle_imported(user, run, accept=choice == "accept", **form.cleaned_data)
        messages.success(request, gettext("Conflicts settled: %(count)s.") % {"count": count})
        return redirect("review:conflicts", run_id)
    queue = queue_of(run)
    knew, verdicts = newest_vote(queue.sources), labels.verdicts_of(run)
    found = verdicts.take(verdicts.in_conflict)
    paged = Paginator(range(len(found)), PAGE).get_page(request.GET.get("page"))
    standing, blind = conflicts.as_they_stand(found), listing.blind(queue, found)
    rows, shown_pairs = [], []
    for at in paged:
        row_a, row_b, label = standing[at]
        others = (
            found.take(np.empty(0, int))
            if found.upheld[at]
            else conflicts.beside(verdicts, run, row_a, row_b)
        )
        records = dict.fromkeys([row_b, *others.row_b.tolist()])
        votes = {
            each.vote.pk: each for row in records for each in history.of_record(queue, row) if each.stands
        }
        rivals = others.row_a[others.row_b == row_b].tolist()
        rows.append(
            {
                "card": cards.card_of(queue, row_b, [row_a, *rivals], cards.View(blind=True)),
                "stands": Label(label),
                "outranked": not found.upheld[at],
                "votes": [] if blind[at] else [votes[pk] for pk in sorted(votes)],
            }
        )
        shown_pairs += [(row, row_b) for row in (row_a, *rivals)]
    audit.saw(user, run, shown_pairs)
    shown = {"run": run, "page": paged, "rows": rows, "knew": knew, "tab": "review:team"}
    return render(
        request, "review/conflicts.html", shown | {"imported": len(conflicts.imported_against(found))}
    )


@require_GET
def lapsed(request: HttpRequest, run_id: int) -> HttpResponse:
    """Each is shown as the run in which it was decided has it."""
    run = access.finished_run(request, run_id, access.MANAGERS)
    paged = Paginator(conflicts.lapsed(queue_of(run)), 5 * PAGE).get_page(request.GET.get("page"))
    rows = []
    for each in paged:
        votes = Vote.objects.filter(marks__pair=each.pair, withdrawal=None).select_related("run__project")
        vote = votes.order_by("pk").last()
        if vote and vote.run:
            rows.append((each, vote.run, history.pair_in(queue_of(vote.run), each.pair)))
    return render(
        request, "review/lapsed.html", {"run": run, "page": paged, "rows": rows, "tab": "review:team"}
    )
