from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from linkage.models import Membership, Project, Role
from linkage.services import accounts, members


def sign_in(username, password):
    client = Client()
    client.answer = client.post("/login/", {"username": username, "password": password})
    return client


def signed_in(client):
    return not client.get("/").get("Location", "").startswith("/login/")


def act(manager, view, client, **data):
    membership = Membership.objects.get(user=client.user, project__name="Study")
    return manager.post(reverse(f"linkage:{view}", args=[membership.pk]), data)


def test_a_new_account_must_replace_its_temporary_password(manager, project):
    page = manager.post(
        reverse("linkage:members", args=[project.pk]), {"username": "ana", "role": "reviewer"}
    )
    ana = sign_in(*page.context["login"])
    assert ana.get(project.get_absolute_url()).url == "/password/"
    old = page.context["login"][1]
    for new, status in [(old, 302), ("1234", 302), ("a long enough phrase", 200)]:
        ana.post("/password/", {"old_password": old, "new_password1": new, "new_password2": new})
        assert ana.get(project.get_absolute_url()).status_code == status


def test_adding_an_existing_account_leaves_its_password_alone(manager, outsider, project):
    address = reverse("linkage:members", args=[project.pk])
    assert manager.post(address, {"username": "OUTSIDER", "role": "analyst"}).status_code == 302
    assert outsider.get(project.get_absolute_url()).status_code == 200
    assert "already" in manager.post(address, {"username": "outsider", "role": "manager"}).text


def test_five_wrong_passwords_lock_an_account_until_it_is_reset(manager, reviewer):
    password = accounts.new_password(reviewer.user)
    assert [sign_in("reviewer", "wrong").answer.status_code for _ in range(5)] == [200] * 4 + [429]
    assert not signed_in(sign_in("reviewer", password))
    assert signed_in(sign_in(*act(manager, "reset_password", reviewer).context["login"]))


def test_a_reset_ends_the_persons_sessions(manager, reviewer):
    assert signed_in(reviewer)
    act(manager, "reset_password", reviewer)
    assert not signed_in(reviewer)


@pytest.mark.parametrize("further", ["project", "installation"])
def test_a_manager_cannot_reset_a_password_that_opens_more_than_their_own(manager, reviewer, further):
    if further == "project":
        members.enrol(Project.objects.create(name="Other"), reviewer.user, Role.REVIEWER)
    else:
        User.objects.filter(pk=reviewer.user.pk).update(is_superuser=True)
    assert act(manager, "reset_password", reviewer).status_code == 403
    assert signed_in(reviewer)


def test_the_last_manager_stays(manager, analyst, project):
    act(manager, "remove_member", manager)
    act(manager, "change_role", manager, role="reviewer")
    assert manager.user.memberships.get().role == "manager"
    act(manager, "change_role", analyst, role="manager")
    act(manager, "remove_member", manager)
    assert manager.get(project.get_absolute_url()).status_code == 404


def test_use_keeps_a_session_alive_and_idleness_ends_it(reviewer):
    Session.objects.update(expire_date=timezone.now() + timedelta(minutes=1))
    assert signed_in(reviewer)
    assert timedelta(minutes=59) < Session.objects.get().expire_date - timezone.now() <= timedelta(hours=1)
    Session.objects.update(expire_date=timezone.now())
    assert not signed_in(reviewer)


def test_the_first_administrator_gets_a_new_password_until_they_have_signed_in(db):
    lost, login = accounts.first_administrator(), accounts.first_administrator()
    assert not signed_in(sign_in(*lost))
    assert signed_in(sign_in(*login))
    assert accounts.first_administrator() is None


def test_staff_who_are_not_administrators_stay_out_of_the_admin(manager):
    User.objects.update(is_staff=True)
    assert manager.get("/admin/").status_code == 302
