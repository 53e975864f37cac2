"""No manager reaches another's project through an account whose password they set."""

import random
from contextlib import suppress

import pytest
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.http import Http404
from django.urls import reverse

from linkage import access
from linkage.models import Membership, Project, Role
from linkage.pipeline.errors import InputError
from linkage.services import accounts, entry, members, projects
from tests.linkage.services.test_members import sign_in, signed_in

CHOSEN, OWN = "what the manager chose", "known to nobody else"


def add(manager, project, name, role="reviewer"):
    return manager.post(reverse("linkage:members", args=[project.pk]), {"username": name, "role": role})


def change(client, old, new, address="/password/", **code):
    return client.post(address, {"old_password": old, "new_password1": new, "new_password2": new, **code})


def take_up(login):
    """Sign in with a temporary password, and choose the next."""
    client = sign_in(*login)
    change(client, login[1], CHOSEN)
    client.user = User.objects.get(username=login[0])
    return client


def act(manager, view, project, name, **data):
    membership = project.memberships.get(user__username=name)
    return manager.post(reverse(f"linkage:{view}", args=[membership.pk]), data)


def enters(client, project):
    return client.get(project.get_absolute_url()).status_code == 200


@pytest.fixture
def rival(member):
    """The manager of another project."""
    client = member("rival")
    client.project = members.enrol(Project.objects.create(name="Theirs"), client.user, Role.MANAGER).project
    return client


@pytest.mark.parametrize("how", ["made", "reset"])
@pytest.mark.parametrize("adder", ["manager", "administrator"])
def test_another_project_opens_only_with_its_code_and_a_new_password(
    project, manager, rival, member, how, adder
):
    User.objects.filter(pk=rival.user.pk).update(is_superuser=adder == "administrator")
    if how == "reset":
        member("ana", "reviewer")
    given = add(manager, project, "ana") if how == "made" else act(manager, "reset_password", project, "ana")
    as_ana = take_up(given.context["login"])
    _, code = add(rival, rival.project, "ANA").context["code"]

    assert enters(as_ana, project) and not enters(as_ana, rival.project)
    assert "Theirs" not in as_ana.get("/").text and "Enter a code" in as_ana.get("/").text
    assert "code is wrong" in change(as_ana, CHOSEN, OWN, "/join/", code="abcd-efgh").text
    change(as_ana, CHOSEN, "another, with no code")
    change(as_ana, "another, with no code", CHOSEN)
    assert not enters(as_ana, rival.project)
    assert act(manager, "reset_password", project, "ana").status_code == 403

    ana = sign_in("ana", CHOSEN)
    assert "other than the old" in change(ana, CHOSEN, CHOSEN, "/join/", code=code).text
    assert change(ana, "a guess", OWN, "/join/", code=code).status_code == 200
    assert (
        change(ana, CHOSEN, OWN, "/join/", code=f" {code.upper()} ").url == rival.project.get_absolute_url()
    )
    assert enters(ana, project) and enters(ana, rival.project)
    assert not signed_in(as_ana) and not signed_in(sign_in("ana", CHOSEN))
    assert "code is wrong" in change(ana, OWN, CHOSEN, "/join/", code=code).text


def test_a_new_code_replaces_the_last(project, manager, rival):
    ana = take_up(add(manager, project, "ana").context["login"])
    _, lost = add(rival, rival.project, "ana").context["code"]
    _, code = act(rival, "give_code", rival.project, "ana").context["code"]
    assert code not in str(list(Membership.objects.values()))
    assert change(ana, CHOSEN, OWN, "/join/", code=lost).status_code == 200
    assert change(ana, CHOSEN, OWN, "/join/", code=code).status_code == 302
    act(rival, "give_code", rival.project, "ana")
    assert enters(ana, rival.project)


def test_no_code_is_needed_for_ones_own_people_or_an_administrators(project, manager, rival, admin_client):
    second = projects.create(manager.user, "Second")
    for maker, name, adder, target in [
        (manager, "a", manager, second),
        (admin_client, "b", rival, rival.project),
    ]:
        person = take_up(add(maker, project, name).context["login"])
        assert add(adder, target, name).status_code == 302
        assert enters(person, target)


def test_a_manager_whom_another_made_starts_a_project_with_a_new_password(project, manager):
    bia = take_up(add(manager, project, "bia", "manager").context["login"])
    as_bia = sign_in("bia", CHOSEN)
    assert bia.post("/projects/new/", {"name": "Hers"}).url == "/password/"
    hers = Project.objects.get(name="Hers")
    assert not enters(as_bia, hers)
    assert change(bia, CHOSEN, OWN).url == hers.get_absolute_url()
    assert enters(bia, hers) and not signed_in(as_bia)
    assert bia.post("/projects/new/", {"name": "Next"}).url.startswith("/projects/")


@pytest.mark.parametrize("how", ["removed", "demoted", "deactivated"])
def test_a_manager_who_leaves_keeps_no_way_in(project, manager, member, admin_client, reviewer, how):
    staying = member("staying", "manager")
    deputy = take_up(add(manager, project, "deputy", "manager").context["login"])
    ana = take_up(add(deputy, project, "ana").context["login"])
    assert "manager gave 2 people" in staying.get(reverse("linkage:members", args=[project.pk])).text
    if how == "deactivated":
        admin_client.post(reverse("admin:auth_user_change", args=[manager.user.pk]), {"username": "manager"})
    else:
        act(
            staying,
            "remove_member" if how == "removed" else "change_role",
            project,
            "manager",
            role="analyst",
        )
    assert [enters(each, project) for each in (deputy, ana, reviewer, staying)] == [False, False, True, True]
    assert deputy.get("/projects/new/").status_code == 403
    change(ana, CHOSEN, OWN, "/join/", code=act(staying, "give_code", project, "ana").context["code"][1])
    assert enters(ana, project)


def test_a_project_is_handed_to_a_manager_whom_the_leaver_made(project, manager):
    heir = take_up(add(manager, project, "heir", "manager").context["login"])
    act(manager, "remove_member", project, "manager")
    assert "One of them must make this change" in manager.get("/").text
    assert act(heir, "remove_member", project, "manager").url == "/password/"
    change(heir, CHOSEN, OWN)
    assert enters(heir, project) and not enters(manager, project)


def test_only_a_present_manager_starts_projects_and_makes_accounts(project, manager, analyst):
    for role, status in [("manager", 200), ("reviewer", 403)]:
        act(manager, "change_role", project, "analyst", role=role)
        assert analyst.get("/projects/new/").status_code == status
        assert ("New project" in analyst.get("/").text) == (status == 200)
        assert add(analyst, project, f"made-as-{role}").status_code == status


def test_an_account_becomes_an_administrator_only_with_an_administrators_password(
    project, manager, admin_client
):
    ana = take_up(add(manager, project, "ana").context["login"]).user
    address = reverse("admin:auth_user_change", args=[ana.pk])
    promotion = {"username": "ana", "is_active": "on", "is_superuser": "on"}
    assert "A manager may know" in admin_client.post(address, promotion).text
    for _ in range(5):
        sign_in("ana", "a wrong guess")
    password = {"password1": OWN, "password2": OWN, "usable_password": "true"}
    admin_client.post(reverse("admin:auth_user_password_change", args=[ana.pk]), password)
    assert admin_client.post(address, promotion).status_code == 302
    assert sign_in("ana", OWN).get("/status/").status_code == 200


@pytest.mark.parametrize("seed", range(8))
def test_whatever_a_manager_does_with_their_accounts_none_opens_anothers_project(
    project, manager, rival, seed
):
    """The rival adds those accounts by name, takes their maker on as a manager for a while, and gives codes
    only to the people whom the names suggest."""
    chance, theirs, puppets, maker = random.Random(seed), rival.project, [], manager.user
    for step in range(120):
        actor, target = chance.choice([maker, *puppets]), chance.choice([maker, *puppets])
        place = chance.choice([project, *access.projects_of(actor)])
        membership, code = place.memberships.filter(user=target).first(), None
        with suppress(InputError, PermissionDenied, Http404):
            match chance.choice(["make", "add", "code", "reset", "found", "lure", "lure", "hire", "dismiss"]):
                case "make" if len(puppets) < 5:
                    members.add_member(actor, place, f"puppet{step}", Role.MANAGER)
                    puppets.append(members.named(f"puppet{step}"))
                case "add":
                    code = members.add_member(actor, place, target.username, Role.MANAGER)
                case "code" if membership:
                    code = entry.give_code(actor, membership)
                case "reset" if membership and target != maker:
                    members.reset_password(actor, membership)
                case "found":
                    projects.create(actor, "Front")
                case "lure" if target != maker:
                    members.add_member(rival.user, theirs, target.username, Role.MANAGER)
                case "hire":
                    members.enrol(theirs, maker, Role.MANAGER)
                case "dismiss" if hired := theirs.memberships.filter(user=maker).first():
                    members.remove_member(rival.user, hired)
            for each in puppets:
                entry.change_password(each, f"chosen at step {step}", code if each == target else None)
        if not access.role_of(maker, theirs):
            assert not any(access.role_of(each, theirs) for each in puppets), step
    assert puppets and theirs.memberships.filter(user__in=puppets).exists()


@pytest.mark.django_db(transaction=True)
def test_stored_accounts_are_judged_by_the_audit_log(home):
    old = MigrationExecutor(connection).migrate([("linkage", "0003_marts")]).apps
    users, entries = old.get_model("auth", "User").objects, old.get_model("linkage", "AuditEntry").objects
    places = {}

    def join(actor, place, name, role="reviewer", action="Added %(person)s as %(role)s"):
        if place not in places:
            places[place] = old.get_model("linkage", "Project").objects.create(name=place)
        user = users.get_or_create(username=name)[0]
        places[place].memberships.get_or_create(user=user, role=role)
        details = {"person": name, "role": role}
        entries.create(user=users.get(username=actor), project=places[place], action=action, details=details)

    try:
        users.create(username="root", is_superuser=True)
        join("root", "one", "first", "manager")
        join("root", "two", "second", "manager")
        for name in ("made", "renamed", "promoted", "rescued"):
            join("first", "one", name)
        for name in ("trusted", "reset"):
            join("root", "one", name)
        join("first", "one", "reset", action="Reset the password of %(person)s")
        join("root", "one", "rescued", action="Reset the password of %(person)s")
        for name in ("made", "renamed", "rescued", "trusted", "reset"):
            join("second", "two", name)
        join("first", "one", "founder", "manager")
        join("founder", "three", "founder", "manager", action="Created the project")
        join("founder", "three", "theirs")
        users.filter(username="renamed").update(username="new-name")
        users.filter(username="promoted").update(is_superuser=True)
    finally:
        executor = MigrationExecutor(connection)
        executor.migrate(executor.loader.graph.leaf_nodes())

    assert set(
        Membership.objects.exclude(waiting="").values_list("project__name", "user__username", "waiting")
    ) == {
        ("two", "made", "code"),
        ("two", "new-name", "code"),
        ("two", "reset", "code"),
        ("three", "founder", "password"),
    }
    assert list(User.objects.exclude(temporarypassword=None)) == [members.named("promoted")]
    first, founder = members.named("first"), members.named("founder")
    assert accounts.keyholders(members.named("theirs")) == {first.pk, founder.pk}
    assert entry.sponsored(first.memberships.get()).count() == 4
