"""The People page. Analysts get its counts; only managers get its lists."""

from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from linkage import access, audit, jobs
from linkage.models import Job, Role, Run
from linkage.services import outcome, people
from review.forms import PeopleForm
from review.people import charts, finding
from review.people.sight import DOUBTS, Sight
from review.verdicts.places import queue_of

PAGE = 25


def grouped_run(request: HttpRequest, run_id: int, roles: tuple[Role, ...]) -> Run:
    run = access.finished_run(request, run_id, roles)
    if run.dataset_b_id:
        raise Http404
    return run


def regrouping(request: HttpRequest, run: Run) -> Job | None:
    """The visit that follows the job starts no other, or a page would reload for as long as people vote."""
    return jobs.latest(people.REGROUP, run.pk) if "updated" in request.GET else people.ask_regroup(run)


def row_in(request: HttpRequest, name: str, run: Run) -> int | None:
    text = request.GET.get(name)
    if text is None:
        return None
    if not (
        text.isascii() and text.isdecimal() and len(text) < 12 and int(text) < outcome.stored(run).count_b
    ):
        raise Http404
    return int(text)


@require_http_methods(["GET", "POST"])
def page(request: HttpRequest, run_id: int) -> HttpResponse:
    """The search is posted and kept in the session, because a name must not appear in an address."""
    posted = request.method == "POST"
    run = grouped_run(request, run_id, access.MANAGERS if posted else access.ANALYSTS)
    key, known = f"people-search-{run_id}", people.population(run)
    merging = row_in(request, "merge", run)
    if posted:
        request.session[key] = request.POST.get("text", "")[:200]
        return redirect(f"{request.path}?found" + ("" if merging is None else f"&merge={merging}"))
    stale = people.is_stale(run, known)
    shown: dict[str, Any] = {"run": run, "stale": stale, "job": regrouping(request, run) if stale else None}
    if known:
        counts = known.grouping.counts
        shown |= {
            "counts": counts,
            "several": sum(count for size, count in counts["sizes"] if size > 1),
            "doubts": [(name, counts["doubts"][doubt.name]) for doubt, name in DOUBTS.items()],
            "sizes": charts.group_sizes(counts["sizes"]),
            "overlap": list(zip(counts["sources"].items(), counts["shared"], counts["alone"], strict=True)),
        }
        if access.role_of(access.user(request), run.project) is Role.MANAGER:
            form = PeopleForm({"text": request.session.get(key, "") * ("found" in request.GET)})
            shown |= _lists(request, Sight(queue_of(run), known), form) | {"form": form, "merging": merging}
    return render(request, "review/people/page.html", shown)


def _lists(request: HttpRequest, sight: Sight, form: PeopleForm) -> dict[str, Any]:
    shown: dict[str, Any] = {"sampled": len(sight.blind) > 0}
    if form.is_valid() and form.cleaned_data["text"]:
        rows, more = finding.search(sight, form.cleaned_data["text"])
        shown |= {"searched": True, "more": more}
    else:
        doubtful, groups = sight.doubtful(), sight.population.groups
        paged = shown["page"] = Paginator(range(len(doubtful)), PAGE).get_page(request.GET.get("page"))
        rows = groups.order[groups.starts[doubtful[list(paged)]]].tolist()
    audit.saw_records(access.user(request), sight.queue.run, rows)
    return shown | {
        "listed": sight.listed(rows),
        "titles": sight.titles,
    }
