"""The manager's view of the team, and each person's own history."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_noop
from django.views.decorators.http import require_GET

from linkage import access, audit, outcome
from review import pace
from review.agreement import agreement
from review.models import Vote
from review.pairs import pair_name, queue_of
from review.policies import policy_of
from review.progress import progress_of, reviews_left

PAGE = 50


@require_GET
def team(request: HttpRequest, run_id: int) -> HttpResponse:
    run = access.finished_run(request, run_id, access.MANAGERS)
    queue, policy, seconds = queue_of(run), policy_of(run.project), pace.median_seconds(run)
    owed, people = (
        reviews_left(queue, policy),
        run.project.memberships.filter(role__in=access.REVIEWERS).count(),
    )
    shown = {
        "run": run,
        "progress": progress_of(queue),
        "reviews_left": owed,
        "seconds_left": owed * seconds if owed and seconds is not None else None,
        "agreement": agreement(run),
        "reviewers": pace.reviewers(run),
        "short_handed": people < policy.reviews + bool(policy.overlap),
    }
    return render(request, "review/team.html", shown)


@require_GET
def history(request: HttpRequest, run_id: int) -> HttpResponse:
    run = access.finished_run(request, run_id, access.REVIEWERS)
    queue = queue_of(run)
    mine = (
        Vote.objects.filter(user=access.user(request), pair__files=queue.files)
        .filter(kind__in=[Vote.Kind.REVIEW, Vote.Kind.ADJUDICATION])
        .select_related("pair")
        .order_by("-pk")
    )
    page = Paginator(mine, PAGE).get_page(request.GET.get("page"))
    pairs = [vote.pair for vote in page]
    stored = outcome.stored(run)
    shown_here = stored.candidates.find([p.row_a for p in pairs], [p.row_b for p in pairs]) >= 0
    names = [""] * len(pairs)
    if not policy_of(run.project).masked and not stored.encoded and pairs:
        first = stored.spec.fields[0].name
        names = stored.records("b", [pair.row_b for pair in pairs], [first])[first].to_pylist()
        action = gettext_noop("Was shown %(pairs)s of run %(run)s")
        seen = ", ".join(pair_name(pair.row_a, pair.row_b) for pair in pairs)
        audit.record(access.user(request), run.project, action, pairs=seen, run=run.pk)
    rows = zip(page, names, shown_here.tolist(), strict=True)
    return render(
        request, "review/history.html", {"run": run, "page": page, "rows": rows, "tab": "review:desk"}
    )
