"""A database as rows of JSON, which SQLite and PostgreSQL can each write and read.

Tables are described by the migrations that the database has had, not by today's models. So one that awaits
an upgrade can be saved, and an old backup is loaded as it was and then migrated like any other database.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

from django.apps.registry import Apps
from django.db import connection, models, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from linkage.pipeline.errors import InputError

Migrations = list[tuple[str, str]]  # app, name
Table = type[models.Model]
ROWS_AT_ONCE = 2_000


def applied() -> Migrations:
    return sorted(MigrationLoader(connection).applied_migrations)


def refuse_newer(migrations: Migrations) -> None:
    if set(migrations) - set(MigrationLoader(None).graph.nodes):
        raise InputError("This data was stored by a newer Pareia. Upgrade to open it.")


def schema(migrations: Migrations) -> Apps:
    refuse_newer(migrations)
    return MigrationLoader(None).project_state(migrations).apps


def tables_of(apps: Apps) -> dict[str, Table]:
    """All but the sessions, with which whoever reads a backup could sign in."""
    real = [t for t in apps.get_models(include_auto_created=True) if t._meta.managed and not t._meta.proxy]
    return {table._meta.db_table: table for table in real if table._meta.app_label != "sessions"}


@contextmanager
def snapshot() -> Iterator[None]:
    """Every query sees the database as the first one did. Unlike `atomic`, it holds up no writer."""
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def dump(table: Table, file: IO[bytes]) -> None:
    rows = table._base_manager.order_by("pk").values().iterator(ROWS_AT_ONCE)
    encode = json.JSONEncoder(default=str).encode  # Django's own encoder drops microseconds.
    while batch := list(islice(rows, ROWS_AT_ONCE)):
        file.write("".join(encode(row) + "\n" for row in batch).encode())


@contextmanager
def creating(migrations: Migrations) -> Iterator[None]:
    """Make the tables, to be filled within the block. Unless all goes well, the database stays empty."""
    with connection.constraint_checks_disabled(), transaction.atomic():
        executor = MigrationExecutor(connection)
        graph = executor.loader.graph
        ordered = dict.fromkeys(step for target in migrations for step in graph.forwards_plan(target))
        executor.migrate(None, [(graph.nodes[step], False) for step in ordered])  # type: ignore[misc]
        with connection.cursor() as cursor:  # Migrations add rows, which the backup has as well.
            for name in tables_of(schema(migrations)):
                cursor.execute(f"DELETE FROM {connection.ops.quote_name(name)}")
        yield


def load(table: Table, lines: Iterable[bytes]) -> None:
    for field in table._meta.fields:
        if isinstance(field, models.DateField):  # The class is a migration's own copy.
            field.auto_now = field.auto_now_add = False
    rows = (table(**json.loads(line)) for line in lines)
    while batch := list(islice(rows, ROWS_AT_ONCE)):
        table._base_manager.bulk_create(batch)


def last_ids(tables: dict[str, Table]) -> dict[str, int]:
    """The highest id that each table ever gave. Folders and audit entries outlive rows, so none may recur."""
    query = {
        "sqlite": "SELECT max(seq) FROM sqlite_sequence WHERE name = %s",
        "postgresql": "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, 'id'))",
    }[connection.vendor]
    last: dict[str, Any] = {}
    with connection.cursor() as cursor:
        for name, table in tables.items():
            if table._meta.auto_field:
                cursor.execute(query, [name])
                last[name] = cursor.fetchone()[0]
    return {name: value for name, value in last.items() if value}


def continue_ids(last: dict[str, int]) -> None:
    with connection.cursor() as cursor:
        for name, value in last.items():
            if connection.vendor == "sqlite":
                cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [name])
                cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [name, value])
            else:
                cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [name, value])
