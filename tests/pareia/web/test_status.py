import re
import shutil
from datetime import timedelta

import django_rq
import pytest
from django.utils.html import strip_tags

from linkage import jobs
from linkage.jobs import queues
from linkage.models import Job


@pytest.fixture
def administrator(outsider):
    outsider.user.is_superuser = True
    outsider.user.save()
    return outsider


def status(client):
    return " ".join(strip_tags(re.sub("</t[dh]>", " | ", client.get("/status/").text)).split())


@pytest.fixture
def busy(project, redis):
    """A worker on the long queue, one job running there, and two waiting for a GPU worker."""
    queues.Worker([django_rq.get_queue(queues.LONG)], connection=redis).register_birth()
    running = jobs.claim(jobs.enqueue("work", 1, project, queue=queues.LONG).pk)
    jobs.report(running, "comparing records", 0.4)
    first, _ = (jobs.enqueue("work", subject, project, queue=queues.GPU) for subject in (2, 3))
    Job.objects.filter(pk=first.pk).update(created=first.created - timedelta(hours=3))
    (project.folder / "files").mkdir(parents=True)
    (project.folder / "files" / "upload").write_bytes(bytes(3 << 20))


def test_it_counts_workers_jobs_and_bytes_and_names_a_queue_without_a_worker(administrator, busy):
    text = status(administrator)
    assert "large files | 1 | 1 | 0 | – |" in text
    assert "Runs on a GPU | 0 | 0 | 2 | 3.0 hours |" in text
    assert re.findall(r"pareia worker --queue (\w+)", text) == ["gpu"]
    assert "Comparing records | 40% |" in text
    assert "Study | 3.0 MB |" in text


def test_it_says_when_redis_is_gone_or_the_disk_nearly_full(administrator, redis, monkeypatch):
    usage = shutil.disk_usage("/")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(total=100, used=50, free=50))
    assert not re.search("does not answer|nearly full", status(administrator))
    redis.shutdown(nosave=True)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(total=100, used=95, free=5))
    assert len(re.findall("does not answer|nearly full", status(administrator))) == 2


def test_it_is_accessible(page_of, administrator, busy, axe):
    page = page_of(administrator)
    page.goto("/status/")
    assert axe(page) == []
