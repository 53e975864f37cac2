"""What each reviewer answered for each record, which can take several votes: "not this", then "that"."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby

from django.db.models import Min

from review.models import Mark, Queue
from review.verdicts import Kind, Label


@dataclass
class Review:
    case: int
    user: str
    seconds: float | None = None
    first: dict[int, str] = field(default_factory=dict)  # by pair; before any correction or ruling
    last: dict[int, str] = field(default_factory=dict)


def reviews_of(queue: Queue) -> list[Review]:
    """Less the votes that were withdrawn."""
    marks = Mark.objects.filter(
        vote__sources=queue.sources_id, pair__sources=queue.sources_id, vote__withdrawal=None
    )
    rulings = marks.exclude(vote__kind=Kind.REVIEW).filter(pair__marks__vote__kind=Kind.REVIEW)
    closed: dict[int, float] = defaultdict(lambda: float("inf"))
    closed.update(rulings.values_list("vote__case").annotate(Min("vote")))
    columns = "vote", "vote__case", "vote__user__username", "vote__seconds", "pair", "label"
    given = marks.filter(vote__kind=Kind.REVIEW).order_by("vote_id").values_list(*columns)
    reviews: dict[tuple[int, str], Review] = {}
    corrected = set()
    for (vote, case, user, seconds), rows in groupby(given, key=lambda row: row[:4]):
        review, said = reviews.setdefault((case, user), Review(case, user)), dict(row[4:] for row in rows)
        if vote > closed[case] or not review.last.keys().isdisjoint(said):
            corrected.add((case, user))
        if (case, user) not in corrected:
            review.first |= said
        review.last |= said
        if seconds is not None:
            review.seconds = (review.seconds or 0) + seconds
    return list(reviews.values())


def gist(labels: dict[int, str]) -> tuple[str, int | None]:
    """The label that sums up an answer, and the pair that it matched."""
    matched = next((pair for pair, label in labels.items() if label == Label.MATCH), None)
    others = Label.UNSURE if Label.UNSURE in labels.values() else Label.NON_MATCH
    return others if matched is None else Label.MATCH, matched
