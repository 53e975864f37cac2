"""Making and deleting projects."""

import shutil

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils.translation import gettext_noop

from linkage import access, audit, people
from linkage.models import AuditEntry, Project, Role

DELETED = gettext_noop("Deleted the project %(name)s")


@transaction.atomic
def create(user: User, name: str, description: str = "") -> Project:
    if not user.has_perm("linkage.add_project"):
        raise PermissionDenied
    project = Project.objects.create(name=name, description=description)
    people.enrol(project, user, Role.MANAGER)
    audit.record(user, project, gettext_noop("Created the project"))
    return project


def delete(user: User, project: Project) -> None:
    """Remove the project's rows and files. Its jobs go with it, and stop at their next report."""
    access.require(user, project, access.MANAGERS)
    folder = project.folder
    with transaction.atomic():
        audit.record(user, project, DELETED, name=project.name)
        project.delete()
    shutil.rmtree(folder, ignore_errors=True)  # what a job writes meanwhile is left to `remove_orphans`


def remove_orphans() -> None:
    """Remove what is left of deleted projects, after a crash or a job that was still writing."""
    for project_id in AuditEntry.objects.filter(action=DELETED).values_list("project_id", flat=True):
        shutil.rmtree(Project(pk=project_id).folder, ignore_errors=True)
