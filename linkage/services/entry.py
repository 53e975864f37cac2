"""A project opens to an account only while everyone who may know its password manages that project.

Any other membership waits. A manager hands the person a code, and with it they choose a new password: whoever
knew the old one lacks the code, and whoever gave the code lacks the old one.
"""

import hashlib

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext_noop

from linkage import access, audit
from linkage.models import Membership, Project
from linkage.models.projects import Waiting
from linkage.pipeline.errors import InputError
from linkage.services import accounts


def sponsors(project: Project, managers: set[int]) -> set[int]:
    """These managers, and whoever could have been acting through their accounts."""
    theirs = Membership.sponsors.through.objects.filter(
        membership__project=project, membership__user__in=managers
    )
    return managers | set(theirs.values_list("user", flat=True))


def sponsor(manager: User, membership: Membership) -> None:
    """Note who has handed the person their way in. Administrators are trusted with every project."""
    behind = set() if manager.is_superuser else sponsors(membership.project, {manager.pk})
    membership.sponsors.set(behind - {membership.user_id})


def set_waiting(membership: Membership, waiting: Waiting, code: str = "") -> None:
    membership.waiting, membership.code = waiting, code and _hashed(code)
    membership.save(update_fields=["waiting", "code"])


def _hashed(code: str) -> str:
    """A code is too long to guess, so a quick hash will do. Case and dashes do not count."""
    return hashlib.sha256("".join(filter(str.isalnum, code.lower())).encode()).hexdigest()


def is_code_of(membership: Membership, code: str) -> bool:
    return membership.code == _hashed(code)


def admit(manager: User, membership: Membership, seed: str | None) -> str | None:
    """For an existing account that is added to a project. Returns a code, if it needs one."""
    holders, project = accounts.keyholders(membership.user), membership.project
    others = project.memberships.managing().exclude(pk=membership.pk)
    if holders <= set(others.values_list("user", flat=True)):
        membership.sponsors.set(sponsors(project, holders))
        return None
    set_waiting(membership, Waiting.CODE)
    return give_code(manager, membership, seed)


@transaction.atomic
def give_code(manager: User, membership: Membership, seed: str | None = None) -> str:
    """It replaces any earlier one."""
    membership = access.in_charge_of(manager, membership)
    if not membership.waiting:
        raise InputError("%(person)s needs no code.", person=membership.user.username)
    set_waiting(membership, Waiting.CODE, code := accounts.spell(seed))
    sponsor(manager, membership)
    action = gettext_noop("Gave %(person)s a code to join")
    audit.record(manager, membership.project, action, person=membership.user.username)
    return code


def sponsored(membership: Membership) -> QuerySet[Membership]:
    return membership.project.memberships.filter(sponsors=membership.user_id)


def step_down(actor: User, membership: Membership) -> None:
    """For someone who stops managing a project: those whom they let in wait again. If `actor` is one of
    them, they are here in person, and a new password is enough."""
    for other in sponsored(membership).exclude(user__is_superuser=True):
        set_waiting(other, Waiting.PASSWORD if other.user == actor else Waiting.CODE)
        other.sponsors.clear()
        action = gettext_noop("Closed the project to %(person)s until they choose a new password")
        audit.record(actor, membership.project, action, person=other.user.username)


@transaction.atomic
def change_password(user: User, password: str, code: str | None = None) -> list[Project]:
    """The owner's own choice, which ends their other sessions. Returns the projects that it opens."""
    accounts.lock(user)
    waiting = user.memberships.select_for_update().exclude(waiting=Waiting.NO)
    opened = [each for each in waiting if code and is_code_of(each, code)]
    if code and not opened:
        raise InputError("That code is wrong, or has been replaced. Ask the project's manager for another.")
    opened += [each for each in waiting if each.waiting == Waiting.PASSWORD]
    accounts.choose_password(user, password)
    for membership in opened:
        set_waiting(membership, Waiting.NO)
        audit.record(user, membership.project, gettext_noop("Joined with a new password"))
    if opened:
        accounts.set_keyholders(user, {user.pk})
    return [membership.project for membership in opened]
