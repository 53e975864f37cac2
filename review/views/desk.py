"""The reviewer's page, and the requests that its script makes."""

import secrets
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.translation import gettext, gettext_noop
from django.views.decorators.http import require_GET, require_POST

from linkage import access, audit, outcome
from linkage.templatetags.pareia import number
from review import batches, cards, leases, votes
from review.forms import LONGEST_NOTE, DeskForm, RevealForm, VoteForm
from review.leases import Desk
from review.models import Label, Lease, Pair, Tag, Vote
from review.pairs import locked, pair_name, queue_of
from review.policies import policy_of
from review.progress import progress_of

UNDOABLE = 20  # decisions from before the page was loaded

Hand = dict[Pair, bool]  # each pair, and whether it is blind


def _desk(request: HttpRequest, run_id: int, adjudicating: bool, token: str) -> Desk:
    run = access.finished_run(request, run_id, access.MANAGERS if adjudicating else access.REVIEWERS)
    return Desk(queue_of(run), policy_of(run.project), access.user(request), adjudicating, token)


def _posted(request: HttpRequest, run_id: int, form: DeskForm) -> tuple[Desk, dict[str, Any]]:
    valid, data = form.is_valid(), form.cleaned_data
    desk = _desk(request, run_id, data["adjudicating"], data.get("desk", ""))
    if not valid:
        raise BadRequest
    return desk, data


def _lease(desk: Desk, pair_id: int) -> Lease:
    if lease := leases.lease_of(desk, pair_id):
        return lease
    raise Http404


@require_GET
def page(request: HttpRequest, run_id: int, adjudicating: bool = False) -> HttpResponse:
    desk = _desk(request, run_id, adjudicating, secrets.token_hex(16))
    mine = Vote.objects.filter(user=desk.user, kind=desk.kind, current=True, pair__tasks__queue=desk.queue)
    recent = list(mine.order_by("-pk").values_list("pair", flat=True)[:UNDOABLE])
    shown = {
        "run": desk.queue.run,
        "desk": desk,
        "recent": " ".join(map(str, reversed(recent))),
        "tags": Tag.choices,
        "longest_note": LONGEST_NOTE,
        "masked": desk.policy.masked and not outcome.stored(desk.queue.run).encoded,
        "tab": "review:desk",
    }
    return render(request, "review/desk.html", shown)


@require_POST
def deal(request: HttpRequest, run_id: int) -> HttpResponse:
    desk, data = _posted(request, run_id, DeskForm(request.POST))
    if data["unskip"]:
        leases.unskip(desk)
    return JsonResponse(_hand(request, desk, data))


@require_POST
def vote(request: HttpRequest, run_id: int) -> HttpResponse:
    """Save one decision, and answer with the pairs that follow."""
    desk, data = _posted(request, run_id, VoteForm(request.POST))
    lease, action, rival = _lease(desk, data["pair"]), data["action"], data["rival"]
    row_a, row_b, warning = lease.pair.row_a, lease.pair.row_b, ""
    if action == "skip":
        act = partial(leases.skip, lease)
    elif action == "resume":
        act = partial(leases.resume, desk, lease)
    elif action == "undo":
        act = partial(votes.cast, desk, lease, votes.Ballot("", data["token"]))
    else:
        rival = rival if action == Label.MATCH and rival != row_a else None
        candidates = outcome.stored(desk.queue.run).candidates
        if rival is not None and candidates.find([rival], [row_b])[0] < 0:
            raise BadRequest
        label = action if rival is None else Label.NON_MATCH
        details = {name: data[name] for name in ("tags", "note", "seconds")}
        act = partial(votes.cast, desk, lease, votes.Ballot(label, data["token"], rival, **details))
        if action == Label.MATCH and cards.clashes(desk.queue, row_a if rival is None else rival, row_b):
            warning = gettext(
                "Saved, but that candidate is also matched to another record, and this run is one-to-one. "
                "Only one of the two links will stand. Press Z to look again."
            )
    return JsonResponse({**_hand(request, desk, data, act), "warning": warning})


@require_POST
def reveal(request: HttpRequest, run_id: int) -> HttpResponse:
    desk, data = _posted(request, run_id, RevealForm(request.POST))
    pair, asked = _lease(desk, data["pair"]).pair, request.POST.getlist("fields")
    names = [field.name for field in outcome.stored(desk.queue.run).spec.fields]
    fields = [name for name in (*names, cards.CONTEXT) if name in asked]
    audit.record(
        desk.user,
        desk.queue.run.project,
        gettext_noop("Revealed %(fields)s in pair %(pair)s of run %(run)s"),
        fields=", ".join(fields),
        pair=pair_name(pair.row_a, pair.row_b),
        run=run_id,
    )
    return JsonResponse({"card": _card(desk, pair, _blind(pair), fields)})


@require_POST
def release(request: HttpRequest, run_id: int) -> HttpResponse:
    desk, _ = _posted(request, run_id, DeskForm(request.POST))
    leases.release(desk)
    return HttpResponse(status=204)


def _deal(desk: Desk, data: dict[str, Any], sent: Collection[Pair] = ()) -> tuple[Hand, Hand]:
    """The person's hand, and the pairs that their page lacks, which are logged as shown."""
    hand, have = leases.deal(desk), data["have"].split()
    new = {pair: blind for pair, blind in hand.items() if str(pair.pk) not in have}
    if data["want"] is not None and (lease := leases.lease_of(desk, data["want"])):
        new[lease.pair] = _blind(lease.pair)
    if names := ", ".join(pair_name(pair.row_a, pair.row_b) for pair in new if pair not in sent):
        action = gettext_noop("Was shown %(pairs)s of run %(run)s")
        audit.record(desk.user, desk.queue.run.project, action, pairs=names, run=desk.queue.run_id)
    return hand, new


def _hand(
    request: HttpRequest, desk: Desk, data: dict[str, Any], act: Callable[[], None] = lambda: None
) -> dict[str, Any]:
    with locked(desk.queue.files):  # one wait for the lock and one commit, rather than three
        act()
        hand, new = _deal(desk, data)
    if leases.runs_low(desk, hand):
        batches.refill(desk.queue)
        hand, new = _deal(desk, data, new)
    progress = progress_of(desk.queue)
    left = progress.disputed if desk.adjudicating else progress.left
    answer = {
        "hand": [pair.pk for pair in hand],
        "cards": {pair.pk: _card(desk, pair, blind) for pair, blind in new.items()},
        "done": progress.settled / max(progress.total, 1),
        "progress": gettext("%(settled)s settled, %(left)s to go")
        % {"settled": number(progress.settled), "left": number(left)},
    }
    if not hand:
        shown = {"desk": desk, "progress": progress, "left": left, "skipped": leases.skipped(desk).count()}
        answer["empty"] = render_to_string("review/desk_empty.html", shown, request)
    return answer


def _blind(pair: Pair) -> bool:
    return pair.tasks.filter(calibration=True).exists()


def _card(desk: Desk, pair: Pair, blind: bool, revealed: Collection[str] = ()) -> str | None:
    shown_fields = revealed if desk.policy.masked else None
    card = cards.card_of(desk.queue, pair.row_a, pair.row_b, blind=blind, revealed=shown_fields)
    if card is None:
        return None
    given = (
        list(pair.votes.filter(current=True).select_related("user").order_by("pk")) if pair.changed else []
    )
    shown = {
        "pair": pair,
        "card": card,
        "mine": next((vote for vote in given if (vote.user, vote.kind) == (desk.user, desk.kind)), None),
        "votes": given if desk.adjudicating and not blind else (),
    }
    return render_to_string("review/card.html", shown)
