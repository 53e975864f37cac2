"""Finds pairs among all of a run's candidates."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkage import outcome
from linkage.models import Run
from linkage.pipeline.results import Array, Candidates, DecidedBy, Decisions
from linkage.pipeline.spec import SIDES, TOP_SCORE
from review import labels
from review.models import Label

MOST_WORDS = 8
# A letter in a search also finds its accented forms, composed or not.
ACCENTED = {"a": "áàâãä", "c": "ç", "e": "éèêë", "i": "íìîï", "n": "ñ", "o": "óòôõö", "u": "úùûü", "y": "ýÿ"}
_ALIKE = {form: f"[{plain}{forms}]" for plain, forms in ACCENTED.items() for form in plain + forms}


@dataclass(frozen=True)
class Query:
    text: str = ""
    zone: int | None = None
    status: str = ""  # linked, unlinked, labelled, unlabelled, unsure or split
    low: int | None = None
    high: int | None = None
    rivals: bool = False  # also the candidates that do not stand for their B record

    @property
    def tells_score(self) -> bool:
        """Whether being found by it says something about a pair's score or votes."""
        return bool(self.status) or (self.zone, self.low, self.high) != (None, None, None)


@dataclass(frozen=True)
class Standing:
    """One entry for each of the run's candidates."""

    decision: Array  # index into the decisions; -1 for a rival
    label: Array  # index into the settled labels, or -1
    decisions: Decisions
    settled: labels.Settled

    def zone(self, candidate: int) -> int | None:
        entry = self.decision[candidate]
        return int(self.decisions.zone[entry]) if entry >= 0 else None

    def linked(self, candidate: int) -> bool:
        return bool(self.decision[candidate] >= 0 and self.decisions.linked[self.decision[candidate]])

    def decided_by(self, candidate: int) -> DecidedBy:
        entry = self.decision[candidate]
        return DecidedBy(self.decisions.decided_by[entry]) if entry >= 0 else DecidedBy.NOBODY

    def outcome(self, candidate: int) -> Label | None:
        return Label(self.settled.outcome[self.label[candidate]]) if self.label[candidate] >= 0 else None


def standing_of(run: Run) -> Standing:
    candidates, decisions, settled = outcome.stored(run).candidates, outcome.current(run), labels.settled(run)
    decision, label = np.full((2, len(candidates)), -1, np.int32)
    decision[decisions.candidate] = np.arange(len(decisions))
    found = candidates.find(settled.row_a, settled.row_b)
    label[found[found >= 0]] = np.flatnonzero(found >= 0)
    return Standing(decision, label, decisions, settled)


def search(run: Run, standing: Standing, query: Query) -> Array:
    """Indices of candidates, in the order of file B."""
    stored = outcome.stored(run)
    candidates: Candidates = stored.candidates

    def spread(flags: Array, index: Array) -> Array:
        return np.append(flags, False)[index]

    wanted = (standing.decision >= 0) | (standing.label >= 0) | query.rivals
    wanted &= (candidates.score >= (query.low or 0)) & (
        candidates.score <= (TOP_SCORE if query.high is None else query.high)
    )
    if query.zone is not None:
        wanted &= spread(standing.decisions.zone == query.zone, standing.decision)
    if query.status in ("linked", "unlinked"):
        wanted &= spread(standing.decisions.linked, standing.decision) == (query.status == "linked")
    elif query.status in ("labelled", "unlabelled"):
        wanted &= (standing.label >= 0) == (query.status == "labelled")
    elif query.status == "unsure":
        wanted &= spread(standing.settled.outcome == Label.UNSURE, standing.label)
    elif query.status == "split":
        wanted &= spread(standing.settled.split, standing.label)
    if words := query.text.lower().split()[:MOST_WORDS]:
        rows_a, rows_b = (_rows_with(stored.all_records(side), words) for side in SIDES)
        wanted &= np.isin(candidates.row_a, rows_a) | np.isin(candidates.row_b, rows_b)
    return np.flatnonzero(wanted)


def _rows_with(records: pa.Table, words: list[str]) -> Array:
    """The records that hold every word, in their id or any field."""
    text = pc.binary_join_element_wise(*records.drop_columns("row").columns, " ")
    found = pa.table({"row": records["row"], "text": text})
    for word in sorted(words, key=len, reverse=True):
        pattern = r"\pM*".join(_ALIKE.get(letter, rf"\x{{{ord(letter):x}}}") for letter in word)
        found = found.filter(pc.match_substring_regex(found["text"], pattern, ignore_case=True))
    return np.asarray(found["row"])
