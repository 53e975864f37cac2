"""Requests that arrive together. SQLite lets one writer in at a time; PostgreSQL does not."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from uuid import uuid4

import pytest
from django.db import connection
from django.test import Client
from django.urls import reverse

from linkage import jobs
from linkage.models import Job, Role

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


def posting(signed_in, name, argument, **data):
    client = Client()
    client.cookies["sessionid"] = signed_in.cookies["sessionid"].value
    return lambda: client.post(reverse(name, args=[argument]), data).status_code


def test_a_job_is_queued_once_and_claimed_once(project):
    [job] = set(at_once(*[lambda: jobs.enqueue("work", 1, project).pk] * 6))
    assert sum(map(bool, at_once(*[lambda: jobs.claim(job)] * 6))) == 1


def test_forms_sent_several_times_act_once(manager, run):
    project = run.project

    def clicks(name, argument, **data):
        assert set(at_once(*(posting(manager, name, argument, **data) for _ in range(5)))) <= {200, 302}

    clicks("linkage:new_run", run.mapping_id, token=uuid4(), method="full", backend="cpu")
    assert project.runs.count() == 2
    clicks("linkage:people", project.pk, username="ana", role="reviewer")
    assert project.memberships.count() == 2
    clicks("linkage:new_mapping", project.pk, a=run.dataset_a_id)
    assert project.mappings.count() == 2
    clicks("accuracy:draw", run.pk, size=10, seed=1, after=0)
    assert Job.objects.filter(function="accuracy.tasks.change").count() == 1
    clicks("review:settings", run.pk, reviews=2, overlap=0, lease_minutes=5)


def test_two_managers_who_leave_together_do_not_leave_the_project_without_one(project, member):
    managers = [member(name, "manager") for name in ("ana", "bia")]
    at_once(*(posting(one, "linkage:remove_member", one.user.memberships.get().pk) for one in managers))
    assert project.memberships.filter(role=Role.MANAGER).count() == 1
