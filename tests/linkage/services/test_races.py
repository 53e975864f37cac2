"""Requests that arrive together. SQLite lets one writer in at a time; PostgreSQL does not."""

import re
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.urls import reverse

from linkage import access, jobs
from linkage.models import AuditEntry, Job, Project, Role
from linkage.services import members
from tests.person import token_in

pytestmark = pytest.mark.django_db(transaction=True)


def at_once(*calls):
    start = Barrier(len(calls))

    def make(call):
        try:
            connection.ensure_connection()
            start.wait()
            return call()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(make, calls))


def another_tab(signed_in):
    client = Client()
    client.cookies["sessionid"] = signed_in.cookies["sessionid"].value
    return client


def posting(signed_in, name, argument, **data):
    client = another_tab(signed_in)
    return lambda: client.post(reverse(name, args=[argument]), data).status_code


def test_a_job_is_queued_once_and_claimed_once(project):
    [job] = set(at_once(*[lambda: jobs.enqueue("work", 1, project).pk] * 6))
    assert sum(map(bool, at_once(*[lambda: jobs.claim(job)] * 6))) == 1


def test_a_form_sent_several_times_together_acts_once_and_each_gets_the_answer(manager, run, reviewer):
    def clicks(view, *arguments, **data):
        form = data | {"csrfmiddlewaretoken": token_in(manager.get("/"))}
        address = reverse(view, args=arguments)
        return at_once(*[lambda: another_tab(manager).post(address, form)] * 5)

    [address] = {answer.url for answer in clicks("linkage:new_project", name="Second")}
    assert address == Project.objects.get(name="Second").get_absolute_url()
    assert len({a.url for a in clicks("linkage:new_run", run.mapping_id, method="full", backend="cpu")}) == 1
    assert run.project.runs.count() == 2
    for answers in (
        clicks("linkage:members", run.project_id, username="ana", role="reviewer"),
        clicks("linkage:reset_password", reviewer.user.memberships.get().pk),
    ):
        [(name, password)] = {
            re.search(r"password of (\w+): <code[^>]*>([\w-]+)", a.text).groups() for a in answers
        }
        assert User.objects.get(username=name).check_password(password)
    assert AuditEntry.objects.filter(action__startswith="Reset").count() == 1


def test_an_account_is_never_both_reset_by_one_manager_and_let_in_by_another(project, manager, member):
    other = member("other")
    elsewhere = members.enrol(Project.objects.create(name="Elsewhere"), other.user, Role.MANAGER).project
    for name in "abcdef":
        membership = member(name, "reviewer").user.memberships.get()
        reset, _ = at_once(
            posting(manager, "linkage:reset_password", membership.pk),
            posting(other, "linkage:members", elsewhere.pk, username=name, role="reviewer"),
        )
        assert (reset, access.role_of(membership.user, elsewhere)) in [(200, None), (403, Role.REVIEWER)]


def test_the_same_request_from_several_pages_makes_no_twins(manager, run):
    project = run.project

    def clicks(name, argument, **data):
        assert set(at_once(*(posting(manager, name, argument, **data) for _ in range(5)))) <= {200, 302}

    clicks("linkage:members", project.pk, username="ana", role="reviewer")
    assert project.memberships.count() == 2
    clicks("linkage:new_mapping", project.pk, a=run.dataset_a_id)
    assert project.mappings.count() == 2
    clicks("accuracy:draw", run.pk, size=10, seed=1, after=0)
    assert Job.objects.filter(kind="calibrate").count() == 1
    clicks("review:settings", run.pk, reviews=2, overlap=0, lease_minutes=5)


def test_two_managers_who_leave_together_do_not_leave_the_project_without_one(project, member):
    managers = [member(name, "manager") for name in ("ana", "bia")]
    at_once(*(posting(one, "linkage:remove_member", one.user.memberships.get().pk) for one in managers))
    assert project.memberships.filter(role=Role.MANAGER).count() == 1
