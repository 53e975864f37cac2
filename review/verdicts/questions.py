"""From the verdicts on a record's pairs to what is still to be asked about it. Pure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from review.verdicts import FIRM, Label, State, Verdict


class Priority(IntEnum):
    CHANGED = 0  # since it was decided
    SAMPLE = 1
    DUBIOUS = 2


class Known(NamedTuple):
    """A pair as one run sees it."""

    verdict: Verdict
    changed: bool  # One of its records is not as it was when the firm label was given.
    wanted: int


@dataclass(frozen=True)
class Question:
    state: str
    priority: int
    asked: list[int]  # A rows
    owed: int = 0  # reviews, or 1 for an adjudication
    answered: str = ""  # the users who have done their part, each between spaces, for SQL's LIKE


def question(
    pairs: Mapping[int, Known], sampled: Sequence[int], dubious: Sequence[int], wanted: int
) -> Question:
    """`pairs` is by A row. `wanted` is the policy's number of reviews, for pairs that have no mark."""
    verdicts = {row: known.verdict for row, known in pairs.items()}
    matches = [row for row, held in verdicts.items() if held.label == Label.MATCH]
    unsure = [row for row, held in verdicts.items() if held.label == Label.UNSURE]
    changed = [row for row in matches or pairs if pairs[row].changed and verdicts[row].state == State.SETTLED]
    if ruled := [row for row in changed if verdicts[row].ruled]:
        return Question(State.DISPUTED, Priority.CHANGED, ruled, 1)
    if changed:
        return _for_reviewers(pairs, changed, Priority.CHANGED, wanted)

    disputed = [row for row in unsure if verdicts[row].state == State.DISPUTED]
    begun = [
        row for row, held in verdicts.items() if any(label != Label.NON_MATCH for _, label in held.pending)
    ]
    wanting = dict.fromkeys([*sampled, *dubious, *begun, *disputed])
    left = [row for row in wanting if row not in verdicts or verdicts[row].label not in FIRM]
    if matches or not left or (unsure and not disputed):
        return Question(State.SETTLED, Priority.DUBIOUS, [])
    priority = Priority.DUBIOUS if set(sampled).isdisjoint(left) else Priority.SAMPLE
    if disputed:
        return Question(State.DISPUTED, priority, [row for row in left if row in disputed], 1)
    return _for_reviewers(pairs, left, priority, wanted)


def _for_reviewers(pairs: Mapping[int, Known], asked: list[int], priority: int, wanted: int) -> Question:
    """A reviewer has done their part by matching one candidate, or by answering for each."""
    reviews = [dict(pairs[row].verdict.pending) if row in pairs else {} for row in asked]
    done = {user for each in reviews for user, label in each.items() if label == Label.MATCH}
    done |= set.intersection(*map(set, reviews))
    owed = max(pairs[row].wanted if row in pairs else wanted for row in asked) - len(done)
    if owed <= 0:  # They matched different records, in runs that did not show each the other's.
        return Question(State.DISPUTED, priority, asked, 1)
    return Question(State.OPEN, priority, asked, owed, "".join(f" {user} " for user in sorted(done)))
