"""Plain SQL, for the queries that follow every decision at the desk.

The ORM would take several times longer to build them than the database takes to run them.
"""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from django.db import connection


def rows(query: str, **terms: Any) -> list[Any]:
    """Empty for a statement that returns none. JSON comes back as text."""
    with connection.cursor() as cursor:
        cursor.execute(query, terms)
        return list(cursor.fetchall()) if cursor.description else []


def among(numbers: Collection[int]) -> str:
    """For `IN`."""
    return f"({', '.join(f'{number:d}' for number in numbers) or 'NULL'})"


def moment(when: datetime) -> Any:
    return connection.ops.adapt_datetimefield_value(when)
