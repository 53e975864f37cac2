"""Accounts, and their roles in projects."""

from typing import Any

from axes.utils import reset as unlock
from django.contrib.auth.models import Permission, User
from django.contrib.auth.signals import user_logged_in
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.dispatch import receiver
from django.http import HttpRequest
from django.utils.crypto import get_random_string
from django.utils.translation import gettext_noop

from linkage import access, audit
from linkage.models import Membership, Project, Role, TemporaryPassword
from linkage.pipeline.errors import InputError

MUST_CHANGE_PASSWORD = "must_change_password"  # a key of the session
FIRST_ADMINISTRATOR = "admin"
UNMISTAKABLE = "abcdefghjkmnpqrstuvwxyz23456789"


def new_password(user: User, *, temporary: bool = True) -> str:
    """Set and return a random password (79 bits). This ends the user's sessions and any lockout."""
    password = "-".join(get_random_string(4, UNMISTAKABLE) for _ in range(4))
    choose_password(user, password)
    if temporary:
        TemporaryPassword.objects.create(user=user)
    unlock(username=user.username)
    return password


def choose_password(user: User, password: str) -> None:
    user.set_password(password)
    user.save(update_fields=["password"])
    TemporaryPassword.objects.filter(user=user).delete()


@receiver(user_logged_in)
def note_sign_in(request: HttpRequest, user: User, **_: Any) -> None:
    request.session[MUST_CHANGE_PASSWORD] = TemporaryPassword.objects.filter(user=user).exists()
    audit.record(user, None, gettext_noop("Signed in"))


def enrol(project: Project, person: User, role: Role) -> Membership:
    """Whoever has been made a manager may also start projects of their own."""
    if role == Role.MANAGER:
        person.user_permissions.add(
            Permission.objects.get_by_natural_key("add_project", "linkage", "project")
        )
    return Membership.objects.update_or_create(project=project, user=person, defaults={"role": role})[0]


@transaction.atomic
def add_member(manager: User, project: Project, username: str, role: Role) -> str | None:
    """Give an account a role, making the account if need be. Returns a new account's temporary password."""
    access.require(manager, project, access.MANAGERS)
    project.lock()
    person = User.objects.filter(username__iexact=username).first()
    password = None
    if person is None:
        person = User.objects.create_user(username)
        password = new_password(person)
    elif project.memberships.filter(user=person).exists():
        raise InputError("%(person)s is in this project already.", person=person.username)
    elif TemporaryPassword.objects.filter(user=person).exists() and not may_reset(manager, person):
        # Another project's manager has seen that password, and could enter this one with it.
        raise InputError(
            "%(person)s still has a temporary password from someone else. Add them once they have signed in.",
            person=person.username,
        )
    enrol(project, person, role)
    action = gettext_noop("Added %(person)s as %(role)s")
    audit.record(manager, project, action, person=person.username, role=role)
    return password


def _keep_a_manager(membership: Membership) -> None:
    managers = membership.project.memberships.select_for_update().filter(role=Role.MANAGER)
    if list(managers) == [membership]:
        raise InputError("A project needs a manager. Make someone else one first.")


@transaction.atomic
def change_role(manager: User, membership: Membership, role: Role) -> None:
    access.require(manager, membership.project, access.MANAGERS)
    if role != Role.MANAGER:
        _keep_a_manager(membership)
    enrol(membership.project, membership.user, role)
    action = gettext_noop("Changed the role of %(person)s to %(role)s")
    audit.record(manager, membership.project, action, person=membership.user.username, role=role)


@transaction.atomic
def remove_member(manager: User, membership: Membership) -> None:
    access.require(manager, membership.project, access.MANAGERS)
    _keep_a_manager(membership)
    membership.delete()
    action = gettext_noop("Removed %(person)s from the project")
    audit.record(manager, membership.project, action, person=membership.user.username)


def may_reset(manager: User, person: User) -> bool:
    """Whoever resets a password can sign in with it, so it must open nothing that theirs does not."""
    if person == manager:
        return False
    if manager.is_superuser:
        return True
    managed = manager.memberships.filter(role=Role.MANAGER).values("project")
    return not person.is_superuser and not person.memberships.exclude(project__in=managed).exists()


@transaction.atomic
def reset_password(manager: User, membership: Membership) -> str:
    access.require(manager, membership.project, access.MANAGERS)
    if not may_reset(manager, membership.user):
        raise PermissionDenied
    action = gettext_noop("Reset the password of %(person)s")
    audit.record(manager, membership.project, action, person=membership.user.username)
    return new_password(membership.user)


@transaction.atomic
def first_administrator() -> tuple[str, str] | None:
    """A login for an installation that nobody has entered as administrator. Each call replaces the last."""
    if User.objects.filter(is_superuser=True).exclude(username=FIRST_ADMINISTRATOR, last_login=None).exists():
        return None
    admin, _ = User.objects.get_or_create(
        username=FIRST_ADMINISTRATOR, defaults={"is_staff": True, "is_superuser": True}
    )
    chosen = admin.password and not TemporaryPassword.objects.filter(user=admin).exists()
    return None if chosen or not admin.is_superuser else (admin.username, new_password(admin))
