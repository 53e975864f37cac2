"""How fast reviewers work."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median

from django.db.models import QuerySet

from linkage.models import Run
from review.models import Label, Vote
from review.pairs import queue_of
from review.policies import mean_reviews, policy_of

RECENT = 2_000  # reviews that the team's pace is taken from


@dataclass(frozen=True)
class Reviewer:
    name: str
    reviews: int
    match_rate: float  # choosing a rival counts as a match
    unsure_rate: float
    median_seconds: float | None


def _reviews(run: Run) -> QuerySet[Vote]:
    return Vote.objects.filter(pair__files=queue_of(run).files, kind=Vote.Kind.REVIEW, current=True)


def median_seconds(run: Run) -> float | None:
    """Of one review. The median ignores the pair that sat on a screen through lunch."""
    timed = _reviews(run).exclude(seconds=None).order_by("-pk").values_list("seconds", flat=True)[:RECENT]
    return _median(list(timed))


def reviews_per_pair(run: Run) -> float:
    return mean_reviews(policy_of(run.project))


def reviewers(run: Run) -> list[Reviewer]:
    """The busiest first."""
    work: dict[str, list[tuple[bool, bool, float | None]]] = defaultdict(list)
    for name, label, rival, seconds in _reviews(run).values_list(
        "user__username", "label", "rival", "seconds"
    ):
        work[name].append((label == Label.MATCH or rival is not None, label == Label.UNSURE, seconds))
    team = []
    for name, votes in work.items():
        matches, unsure, times = zip(*votes, strict=True)
        count = len(votes)
        team.append(Reviewer(name, count, sum(matches) / count, sum(unsure) / count, _median(list(times))))
    return sorted(team, key=lambda reviewer: (-reviewer.reviews, reviewer.name))


def _median(seconds: list[float | None]) -> float | None:
    timed = [value for value in seconds if value is not None]
    return median(timed) if timed else None
