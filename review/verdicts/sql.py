"""Plain SQL, for the queries that follow every decision at the desk, and every imported label.

The ORM would take several times longer to build them than the database takes to run them.
"""

import json
from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from typing import Any

from django.db import connection
from django.db.models import Model

_AT_ONCE = 500  # rows, so that SQLite's limit on parameters is never reached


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


def save(objects: Sequence[Model], unique: str = "") -> None:
    """Like `bulk_create`, and several times quicker. A row that has the same `unique` columns is updated."""
    if not objects:
        return
    meta = objects[0]._meta
    fields = [field for field in meta.concrete_fields if not field.primary_key]
    columns = [f'"{field.column}"' for field in fields]
    adapters = [(field.attname, _ADAPTERS.get(field.get_internal_type())) for field in fields]
    update = ", ".join(f"{column} = excluded.{column}" for column in columns)
    clash = f"ON CONFLICT ({unique}) DO UPDATE SET {update}" if unique else ""
    insert = f'INSERT INTO "{meta.db_table}" ({", ".join(columns)})'
    for start in range(0, len(objects), _AT_ONCE):
        some = objects[start : start + _AT_ONCE]
        places = ", ".join([f"({', '.join(['%s'] * len(fields))})"] * len(some))
        values = [
            adapt(held[name]) if adapt else held[name] for held in map(vars, some) for name, adapt in adapters
        ]
        with connection.cursor() as cursor:
            cursor.execute(f"{insert} VALUES {places} {clash} RETURNING id", values)
            for each, (key,) in zip(some, cursor.fetchall(), strict=True):
                each.pk = key


_ADAPTERS: dict[str, Callable[[Any], Any]] = {
    "JSONField": json.dumps,
    "DateTimeField": moment,
    "UUIDField": lambda token: token and token.hex,
}
