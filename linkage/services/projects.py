"""Making and deleting projects."""

import shutil

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import connection, transaction
from django.utils.translation import gettext_noop

from linkage import access, audit
from linkage.models import AuditEntry, Project, Role
from linkage.models.projects import Waiting
from linkage.services import accounts, entry, members

DELETED = gettext_noop("Deleted the project %(name)s")


@transaction.atomic
def create(user: User, name: str, description: str = "") -> Project:
    """If another manager may know the user's password, the project opens once that has been changed."""
    accounts.lock(user)
    if not access.may_start_projects(user):
        raise PermissionDenied
    project = Project.objects.create(name=name, description=description)
    membership = members.enrol(project, user, Role.MANAGER)
    if accounts.keyholders(user) - {user.pk}:
        entry.set_waiting(membership, Waiting.PASSWORD)
    audit.record(user, project, gettext_noop("Created the project"))
    return project


@transaction.atomic
def describe(user: User, project: Project, name: str, description: str) -> None:
    access.require(user, project, access.MANAGERS)
    Project.objects.filter(pk=project.pk).update(name=name, description=description)
    audit.record(user, project, gettext_noop("Changed the project's name or description"))


def delete(user: User, project: Project) -> None:
    """Remove the project's rows and files. Its jobs go with it, and stop at their next report."""
    access.require(user, project, access.MANAGERS)
    folder = project.folder
    with transaction.atomic():
        audit.record(user, project, DELETED, name=project.name)
        project.delete()
    shutil.rmtree(folder, ignore_errors=True)  # what a job writes meanwhile is left to `remove_orphans`
    if connection.vendor == "sqlite":
        transaction.on_commit(_empty_write_ahead_log)


def _empty_write_ahead_log() -> None:
    """It still holds the deleted rows, reviewers' notes among them."""
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA busy_timeout=2000")  # Writers are held up while this waits for a long reader.
        cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    connection.close()  # The next connection has the usual timeout.


def remove_orphans() -> None:
    """Remove what is left of deleted projects, after a crash or a job that was still writing."""
    deleted = AuditEntry.objects.filter(action=DELETED).exclude(project__in=Project.objects.all())
    for project_id in deleted.values_list("project_id", flat=True):
        shutil.rmtree(Project(pk=project_id).folder, ignore_errors=True)
