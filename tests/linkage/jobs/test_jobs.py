import errno
import logging
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import django_rq
import pytest
from django.utils import timezone
from django.utils.module_loading import import_string

from linkage import jobs
from linkage.jobs import heartbeat, queues
from linkage.models import Job
from linkage.pipeline.errors import InputError
from pareia.web.logs import Formatter

NAME = "MARIA CLARA"


def double(job):
    jobs.report(job, "doubling", 0.5)
    return 2 * job.subject_id


def refuse(job):
    raise InputError("Row %(row)s is ragged.", row=3)


def crash(job):
    raise KeyError(NAME)


def fill_the_disk(job):
    raise OSError(errno.ENOSPC, "No space left on device")


def leave_a_file(job):
    return tempfile.mkdtemp()


def never_report(job):
    while Job.objects.get(pk=job.pk).heartbeat == job.heartbeat:
        time.sleep(0.01)
    jobs.cancel(Job.objects.get(pk=job.pk))
    time.sleep(30)
    pytest.fail("The job was not interrupted.")


@pytest.fixture
def enqueue(project, settings):
    def enqueue(function=double, **options):
        settings.JOBS = {function.__name__: f"{__name__}.{function.__name__}", **settings.JOBS}
        return jobs.enqueue(function.__name__, 21, project, **options)

    return enqueue


def test_every_kind_of_job_has_its_function(settings):
    assert all(callable(import_string(path)) for path in settings.JOBS.values())


def performed(job):
    jobs.work(job.pk)
    job.refresh_from_db()
    return job


def fall_silent(job):
    Job.objects.filter(pk=job.pk).update(heartbeat=timezone.now() - timedelta(minutes=1))


def test_a_job_keeps_what_its_function_returns(enqueue):
    job = performed(enqueue())
    assert (job.state, job.result, job.stage, job.percent) == ("done", 42, "doubling", 100)


def test_a_jobs_temporary_files_stay_within_its_project_and_are_removed(enqueue, project):
    left = Path(performed(enqueue(leave_a_file)).result)
    assert left.is_relative_to(project.folder) and not left.exists()


def test_asking_twice_makes_one_job_and_delivering_it_twice_runs_it_once(enqueue):
    job = enqueue()
    assert enqueue() == job
    assert performed(performed(job)).attempt == 1


def test_jobs_of_one_subject_take_turns(enqueue):
    first = jobs.claim(enqueue().pk)
    second = enqueue()
    assert performed(second).state == "queued"
    jobs.perform(first)
    assert performed(second).state == "done"


@pytest.mark.parametrize(
    ("function", "state", "problem"),
    [
        (refuse, "refused", "Row 3 is ragged."),
        (crash, "failed", "went wrong"),
        (fill_the_disk, "failed", "disk is full"),
    ],
)
def test_bad_input_a_crash_and_a_full_disk_end_differently(enqueue, function, state, problem):
    job = performed(enqueue(function))
    assert job.state == state and problem in job.problem


def test_a_crash_is_logged_with_its_place_but_not_its_values(enqueue, caplog):
    job = performed(enqueue(crash))
    (line,) = (Formatter().format(record) for record in caplog.records if record.levelno == logging.ERROR)
    assert "KeyError" in line and "in crash" in line
    assert NAME not in line and NAME not in job.problem


def test_a_cancelled_job_stops_at_its_next_report(enqueue):
    job = jobs.claim(enqueue().pk)
    jobs.cancel(Job.objects.get(pk=job.pk))
    jobs.perform(job)
    job.refresh_from_db()
    assert (job.state, job.result) == ("cancelled", None)


@pytest.mark.django_db(transaction=True)
def test_a_job_that_never_reports_still_has_a_heartbeat_and_can_be_cancelled(enqueue, monkeypatch):
    monkeypatch.setattr(heartbeat, "BEAT_SECONDS", 0.02)
    assert performed(enqueue(never_report)).state == "cancelled"


def test_a_silent_job_is_taken_up_again_and_its_first_process_can_change_nothing(enqueue):
    first = jobs.claim(enqueue().pk)
    jobs.recover()
    assert jobs.claim(first.pk) is None
    fall_silent(first)
    jobs.recover()
    assert jobs.claim(first.pk).attempt == 2
    jobs.perform(first)
    assert Job.objects.get().state == "running"


def test_a_job_that_keeps_dying_fails_with_a_reason(enqueue):
    job = enqueue()
    for _ in range(jobs.MOST_ATTEMPTS):
        fall_silent(jobs.claim(job.pk))
        jobs.recover()
    job.refresh_from_db()
    assert job.state == "failed" and "stopped" in job.problem


def test_redis_holds_only_the_id_and_what_it_loses_is_sent_again(
    enqueue, redis, django_capture_on_commit_callbacks
):
    with django_capture_on_commit_callbacks(execute=True):
        job = enqueue(queue=queues.LONG, note=NAME)
    for lose in (lambda: None, redis.flushall):
        lose()
        jobs.recover()
        (message,) = django_rq.get_queue(queues.LONG).jobs
        assert (message.func_name, list(message.args), message.kwargs) == ("linkage.jobs.work", [job.pk], {})


def test_a_job_is_kept_when_redis_is_down(enqueue, redis, django_capture_on_commit_callbacks):
    redis.shutdown(nosave=True)
    with django_capture_on_commit_callbacks(execute=True):
        enqueue()
    jobs.recover()
    assert Job.objects.get().state == "queued"
