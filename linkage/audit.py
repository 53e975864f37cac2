from collections.abc import Iterable

from django.contrib.auth.models import User
from django.utils.translation import gettext_noop

from linkage.models import AuditEntry, Project, Run


def record(user: User | None, project: Project | None, action: str, /, **details: object) -> None:
    """Add to the audit log.

    `action` is an English sentence marked with `gettext_noop`, whose `%(name)s` placeholders come from
    `details`. Details are numbers, ids of rows and names of things, never a value from a person's record.
    """
    action % details  # a missing detail fails here, not on the page that shows the log
    AuditEntry.objects.create(user=user, project=project, action=action, details=details)


def pair_names(pairs: Iterable[tuple[int, int]]) -> str:
    """A detail for pairs of (row_a, row_b). Rows, unlike ids, say nothing about a person."""
    return ", ".join(f"A{row_a}–B{row_b}" for row_a, row_b in pairs)


def saw(user: User, run: Run, pairs: Iterable[tuple[int, int]]) -> None:
    if names := pair_names(pairs):
        record(user, run.project, gettext_noop("Was shown %(pairs)s of run %(run)s"), pairs=names, run=run.pk)


def row_names(rows: Iterable[int]) -> str:
    return ", ".join(map(str, rows))


def saw_records(user: User, run: Run, rows: Iterable[int]) -> None:
    if names := row_names(rows):
        action = gettext_noop("Was shown rows %(rows)s of run %(run)s")
        record(user, run.project, action, rows=names, run=run.pk)
