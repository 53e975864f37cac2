"""How fast reviewers work."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median

from linkage.models import Run
from review.queue.answers import gist, reviews_of
from review.queue.policies import mean_reviews, policy_of
from review.verdicts import Kind, Label
from review.verdicts.places import queue_of

RECENT = 2_000  # votes that the team's pace is taken from


@dataclass(frozen=True)
class Reviewer:
    name: str
    reviews: int
    match_rate: float  # of any candidate
    unsure_rate: float
    median_seconds: float | None


def median_seconds(run: Run) -> float | None:
    """Of one person's work on one record. The median ignores the one that sat on a screen through lunch."""
    timed = queue_of(run).sources.votes.filter(kind=Kind.REVIEW, withdrawal=None).exclude(seconds=None)
    spent: dict[tuple[int, int], float] = defaultdict(float)
    for case, user, seconds in timed.order_by("-pk").values_list("case", "user", "seconds")[:RECENT]:
        spent[case, user] += seconds or 0
    return _median(list(spent.values()))


def reviews_per_pair(run: Run) -> float:
    return mean_reviews(policy_of(run.project))


def reviewers(run: Run) -> list[Reviewer]:
    """The busiest first."""
    work: dict[str, list[tuple[bool, bool, float | None]]] = defaultdict(list)
    for review in reviews_of(queue_of(run)):
        label = gist(review.last)[0]
        work[review.user].append((label == Label.MATCH, label == Label.UNSURE, review.seconds))
    team = []
    for name, votes in work.items():
        matches, unsure, times = zip(*votes, strict=True)
        count = len(votes)
        team.append(Reviewer(name, count, sum(matches) / count, sum(unsure) / count, _median(list(times))))
    return sorted(team, key=lambda reviewer: (-reviewer.reviews, reviewer.name))


def _median(seconds: list[float | None]) -> float | None:
    timed = [value for value in seconds if value is not None]
    return median(timed) if timed else None
