"""A manager's search for people."""

from itertools import islice

from linkage.people.words import rows_holding
from review.people.sight import Sight

MOST_FOUND = 25
MOST_READ = 2_000  # records, lest one huge group hold the search up


def search(sight: Sight, text: str) -> tuple[list[int], bool]:
    """A record of each of the first people with that id or every word, and whether there may be more."""
    groups, found = sight.population.groups, dict[int, int]()
    rows = list(islice(rows_holding(sight.population.words, text), MOST_READ))
    if sight.population.ids is not None:
        named = [
            row
            for group in rows_holding(sight.population.ids, text)
            for row in groups.rows_of(group).tolist()
        ]
        rows = [row for row in named if row not in sight.blind][:1] + rows
    for row in rows:
        found.setdefault(~row if row in sight.blind else int(groups.group[row]), row)
        if len(found) > MOST_FOUND:
            break
    return list(found.values())[:MOST_FOUND], len(found) > MOST_FOUND or len(rows) >= MOST_READ


def nearest(sight: Sight, row: int) -> list[int]:
    """A record of each other person who nearly joined this record's."""
    groups = sight.population.groups
    if groups.group[row] in groups.group[sight.blind]:
        return []
    others = [other for other in groups.near_to(row)[:MOST_READ].tolist() if other not in sight.blind]
    return list({int(groups.group[other]): other for other in others}.values())[:MOST_FOUND]
