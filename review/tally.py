"""Works out what a pair's current votes amount to."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from django.utils import timezone

from review.models import Label, Pair, State, Task, Vote


@dataclass(frozen=True)
class Verdict:
    state: State
    outcome: str
    rival: int | None
    split: bool
    reviews: int


def verdict(votes: Sequence[Vote], wanted: int) -> Verdict:
    """`votes` run from oldest to newest. The newest ruling stands; without one, reviewers must all agree."""
    reviews = [vote for vote in votes if vote.kind == Vote.Kind.REVIEW]
    rulings = [vote for vote in votes if vote.kind != Vote.Kind.REVIEW]
    split = len({(vote.label, vote.rival) for vote in reviews}) > 1
    if rulings:
        return Verdict(State.SETTLED, rulings[-1].label, rulings[-1].rival, split, len(reviews))
    if len(reviews) < wanted:
        return Verdict(State.OPEN, "", None, split, len(reviews))
    if split or reviews[0].label == Label.UNSURE:
        return Verdict(State.DISPUTED, Label.UNSURE, None, split, len(reviews))
    return Verdict(State.SETTLED, reviews[0].label, reviews[0].rival, split, len(reviews))


def tally(pairs: Sequence[Pair]) -> None:
    """Bring pairs and their tasks into line with their votes. Call it with the lock held."""
    votes: dict[int, list[Vote]] = defaultdict(list)
    for vote in Vote.objects.filter(pair__in=pairs, current=True).order_by("pk"):
        votes[vote.pair_id].append(vote)
    alike: dict[Verdict, list[int]] = defaultdict(list)
    for pair in pairs:
        alike[verdict(votes[pair.pk], pair.wanted)].append(pair.pk)
    for result, keys in alike.items():
        Pair.objects.filter(pk__in=keys).update(changed=timezone.now(), **asdict(result))
        Task.objects.filter(pair__in=keys).update(state=result.state)
