"""The other records of each side's person, for a pair at the desk."""

from dataclasses import dataclass

from review.people.sight import Record, Sight

MOST_SHOWN = 4  # of each group, the latest


@dataclass(frozen=True)
class Side:
    letters: str
    count: int
    records: list[Record]  # none in masked mode and in encoded runs


@dataclass(frozen=True)
class Company:
    together: bool
    sides: list[Side]


def company_of(sight: Sight, row_b: int, rows_a: list[int], masked: bool) -> dict[int, Company]:
    """By A row."""
    groups = {row: sight.rows(row).tolist() for row in (row_b, *rows_a)}
    latest = {other for rows in groups.values() for other in rows[-MOST_SHOWN - 2 :] if len(rows) > 1}
    readable = [] if masked or sight.stored.encoded else sight.records(list(latest))
    records = {record.row: record for record in readable}

    def company(row_a: int) -> Company:
        together, sides = row_a in groups[row_b], []
        for letters, row in {"B A": row_b}.items() if together else {"B": row_b, "A": row_a}.items():
            if others := [other for other in groups[row] if other not in (row_a, row_b)]:
                shown = [records[other] for other in others[-MOST_SHOWN:] if other in records]
                sides.append(Side(letters, len(others), shown))
        return Company(together, sides)

    return {row: company(row) for row in rows_a}
