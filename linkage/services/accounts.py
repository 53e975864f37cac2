"""Passwords, and who besides its owner may know one.

Whoever hands out a temporary password can use it, choose the next one, and pass that on instead. So they stay
a keyholder of the account, whatever its password becomes, until it is changed to open a project.
"""

from collections.abc import Collection
from typing import Any

from axes.utils import reset as unlock
from django.contrib.auth.models import User
from django.contrib.auth.signals import user_logged_in
from django.db import transaction
from django.dispatch import receiver
from django.http import HttpRequest
from django.utils.crypto import get_random_string
from django.utils.translation import gettext_noop

from linkage import audit
from linkage.models import TemporaryPassword
from linkage.models.projects import Keyholder

MUST_CHANGE_PASSWORD = "must_change_password"  # a key of the session
FIRST_ADMINISTRATOR = "admin"
UNMISTAKABLE = "abcdefghjkmnpqrstuvwxyz23456789"


def spell(seed: str | None = None) -> str:
    """A password or code of 79 bits: a random one, or the one that belongs to a hexadecimal secret."""
    if seed is None:
        letters = get_random_string(16, UNMISTAKABLE)
    else:
        base = len(UNMISTAKABLE)
        letters = "".join(UNMISTAKABLE[int(seed, 16) // base**place % base] for place in range(16))
    return "-".join(letters[start : start + 4] for start in range(0, 16, 4))


def lock(user: User) -> None:
    """Until this transaction ends, nobody else changes the account's password or adds it to a project."""
    User.objects.select_for_update(no_key=True).get(pk=user.pk)


def keyholders(user: User) -> set[int]:
    """Empty if the password came from an administrator. An account that has since made its password its
    own holds its own key: that says nothing of whose account it is."""
    return set(Keyholder.objects.filter(account=user).values_list("holder", flat=True))


def set_keyholders(user: User, holders: Collection[int]) -> None:
    Keyholder.objects.filter(account=user).delete()
    Keyholder.objects.bulk_create(Keyholder(account=user, holder_id=holder) for holder in holders)


def new_password(
    user: User, *, temporary: bool = True, giver: User | None = None, seed: str | None = None
) -> str:
    """Set and return a password for `giver` to pass on. This ends the user's sessions and any lockout."""
    password = spell(seed)
    choose_password(user, password)
    if temporary:
        TemporaryPassword.objects.create(user=user)
    set_keyholders(user, () if giver is None or giver.is_superuser else {giver.pk, *keyholders(giver)})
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
