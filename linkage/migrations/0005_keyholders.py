"""Works out from the audit log who handed out each stored account's password."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import migrations

ADDED, RESET = "Added %(person)s as %(role)s", "Reset the password of %(person)s"
MADE_WITHIN = timedelta(seconds=30)  # of the entry that adds it, for an account that was made to be added


def keyholders(entries: Any, users: list[Any]) -> dict[int, set[int]]:
    """By account. Entries give a username, which an administrator may have changed since."""
    holders, names, added = dict[int, set[int]](), dict[str, Any](), set[Any]()
    for entry in entries.filter(action__in=[ADDED, RESET]).select_related("user").order_by("pk"):
        name, existing = entry.details["person"], [user for user in users if user.date_joined <= entry.at]
        new = [user for user in existing if user not in added and entry.at - user.date_joined < MADE_WITHIN]
        named = [user for user in existing if user.username == name]
        account = next(iter(named), None) or names.get(name) or (new[-1] if new else None)
        if account is None:
            continue
        names[name] = account
        added.add(account)
        if entry.action == RESET or account in new:
            behind = {entry.user_id, *holders.get(entry.user_id, ())}
            holders[account.pk] = set() if entry.user.is_superuser else behind
    return holders


def close_what_others_could_enter(apps: Any, schema_editor: Any) -> None:
    entries = apps.get_model("linkage", "AuditEntry").objects
    users = list(apps.get_model(settings.AUTH_USER_MODEL).objects.order_by("date_joined"))
    holders = keyholders(entries, users)
    for user in users:
        for holder in holders.get(user.pk, ()):
            apps.get_model("linkage", "Keyholder").objects.create(account=user, holder_id=holder)
        if user.is_superuser and holders.get(user.pk):
            apps.get_model("linkage", "TemporaryPassword").objects.get_or_create(user=user)

    founders = dict(entries.filter(action="Created the project").values_list("project_id", "user_id"))
    memberships = apps.get_model("linkage", "Membership").objects
    for membership in memberships.filter(user__is_superuser=False):
        founder = founders.get(membership.project_id)
        managing = memberships.filter(project=membership.project_id, role="manager", user__is_active=True)
        behind = holders.get(membership.user_id, set()) - {membership.user_id}
        if founder in behind:  # Those whom a founder let into their own project are taken as theirs.
            behind = (behind - holders.get(founder, set())) | {founder}
        if behind <= set(managing.values_list("user", flat=True)):
            membership.sponsors.set(behind)
        else:
            founded = membership.user_id == founder and membership.role == "manager"
            membership.waiting = "password" if founded else "code"
            membership.save()


class Migration(migrations.Migration):
    dependencies = [("linkage", "0004_accounts")]
    operations = [migrations.RunPython(close_what_others_could_enter, migrations.RunPython.noop)]
