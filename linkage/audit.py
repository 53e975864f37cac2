from django.contrib.auth.models import User

from linkage.models import AuditEntry, Project


def record(user: User | None, project: Project | None, action: str, /, **details: object) -> None:
    """Add to the audit log.

    `action` is an English sentence marked with `gettext_noop`, whose `%(name)s` placeholders come from
    `details`. Details are numbers, ids of rows and names of things, never a value from a person's record.
    """
    action % details  # a missing detail fails here, not on the page that shows the log
    AuditEntry.objects.create(user=user, project=project, action=action, details=details)
