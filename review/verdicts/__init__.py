"""From the marks on a pair to what stands for it. Pure: no database, no clock (docs/reviewing.md)."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _


class Label(TextChoices):
    MATCH = "match", _("Match")
    NON_MATCH = "non-match", _("Non-match")
    UNSURE = "unsure", _("Unsure")


PASSED = ""  # The person saw the pair and matched another. That is no verdict, but disagrees with a match.
FIRM = (Label.MATCH, Label.NON_MATCH)
OPPOSITE: dict[str, str] = {Label.MATCH: Label.NON_MATCH, Label.NON_MATCH: Label.MATCH}


class Kind(TextChoices):
    """All but a review are a manager's rulings."""

    REVIEW = "review", _("Review")
    ADJUDICATION = "adjudication", _("Adjudication")
    OVERRULE = "overrule", _("Overrule")
    IMPORT = "import", _("Import")


class State(TextChoices):
    OPEN = "open", _("Awaiting review")
    DISPUTED = "disputed", _("Awaiting adjudication")
    SETTLED = "settled", _("Settled")
    CONFLICT = "conflict", _("In conflict")  # A firm label stands, and a later vote goes against it.


class Said(NamedTuple):
    """A mark, with what matters of its vote. Votes are numbered in the order in which they were cast."""

    vote: int
    user: int
    kind: str
    knew: int
    label: str
    edition: int


@dataclass(frozen=True)
class Verdict:
    state: str = State.OPEN
    label: str = ""  # blank while open, and unsure while disputed
    ruled: bool = False  # by a manager
    since: int = 0  # the vote from which the label has stood
    edition: int = 0  # of the records, when the label was last confirmed
    split: bool = False  # its reviewers disagreed
    pending: tuple[tuple[int, str], ...] = ()  # (user, label) of the reviews that await further ones


def verdict(marks: Iterable[Said], wanted: int) -> Verdict:
    """`marks` run from oldest to newest, less those withdrawn. `wanted` reviews must agree."""
    held, ruling = Verdict(), None
    reviews: dict[int, Said] = {}  # by user: those that no ruling has answered
    objections: list[Said] = []  # rulings made in ignorance of what stood
    matched: dict[int, str] = {}
    for mark in marks:
        if mark.kind == Kind.REVIEW:
            if all(mark.edition > earlier.edition for earlier in reviews.values()):
                reviews = {}
            reviews[mark.user], matched[mark.user] = mark, mark.label or Label.NON_MATCH
            if not (held.ruled and held.label in FIRM):
                held = _after_reviews(held, reviews, wanted, mark.vote)
        elif held.label not in FIRM:
            held = _stands(held, mark.label, mark.vote, mark.edition, ruled=True)
            ruling, reviews = mark, {}
        elif mark.label not in FIRM:
            held = replace(held, edition=max(held.edition, mark.edition if mark.label else 0))
        elif mark.label == held.label or _knows(mark, held, ruling):
            held, ruling = _stands(held, mark.label, mark.vote, mark.edition, ruled=True), mark
            reviews = {user: review for user, review in reviews.items() if review.vote > mark.knew}
            objections = [objection for objection in objections if not _has_seen(mark, objection)]
        else:
            objections.append(mark)

    held = replace(held, split=len(set(matched.values())) > 1)
    if held.label in FIRM and held.ruled:
        against = any(mark.label == OPPOSITE[held.label] for mark in (*objections, *reviews.values()))
        return replace(held, state=State.CONFLICT if against else State.SETTLED)
    disputed = len(reviews) >= wanted and _disagree(reviews)
    if held.label in FIRM and (disputed or any(mark.label != held.label for mark in objections)):
        return replace(held, state=State.CONFLICT)
    if disputed:
        return replace(held, state=State.DISPUTED, label=Label.UNSURE, ruled=False)
    waiting = [mark for mark in reviews.values() if mark.label and mark.edition > held.edition]
    return replace(held, pending=tuple((mark.user, mark.label) for mark in waiting))


def _stands(held: Verdict, label: str, vote: int, edition: int, *, ruled: bool) -> Verdict:
    if label == PASSED:
        return Verdict()
    since = held.since if label == held.label else vote
    return Verdict(State.SETTLED, label, ruled, since, max(edition, held.edition))


def _knows(mark: Said, held: Verdict, ruling: Said | None) -> bool:
    return _has_seen(mark, ruling) if held.ruled and ruling else mark.knew >= held.since


def _has_seen(mark: Said, earlier: Said) -> bool:
    """A manager knows what they said themselves, but not all that is in a file."""
    own = mark.user == earlier.user and Kind.IMPORT not in (mark.kind, earlier.kind)
    return own or mark.knew >= earlier.vote


def _disagree(reviews: Mapping[int, Said]) -> bool:
    labels = {mark.label for mark in reviews.values()}
    return Label.UNSURE in labels or (Label.MATCH in labels and len(labels) > 1)


def _after_reviews(held: Verdict, reviews: Mapping[int, Said], wanted: int, vote: int) -> Verdict:
    if _disagree(reviews):
        return held
    answers, edition = (
        [mark for mark in reviews.values() if mark.label],
        max(m.edition for m in reviews.values()),
    )
    if len(answers) >= wanted:
        return _stands(held, answers[0].label, vote, edition, ruled=False)
    # Too few: either they are still coming, or the reviewers who made the label have all left it.
    return held if held.ruled or held.edition < edition else Verdict()
