import fcntl

import django_rq
import pytest

from linkage import jobs
from linkage.jobs import queues, spreading
from linkage.models import Job
from linkage.pipeline.encode import spool
from linkage.services import runs


@pytest.fixture
def start(manager, mapping, redis, monkeypatch):
    """Starts a run of many shards, with workers registered on these queues."""
    monkeypatch.setattr(spool, "SHARD_ROWS", 256)

    def begin(worker_queues, **options):
        for name in worker_queues:
            queues.Worker([django_rq.get_queue(name)], connection=redis).register_birth()
        run = runs.start(manager.user, mapping, mapping.asked, **options)
        return run, runs.job_of(run)

    return begin


@pytest.mark.parametrize(
    ("backend", "queue", "helpers"),
    [("auto", "long", ["long", "gpu", "gpu"]), ("cpu", "long", ["long"]), ("cuda", "gpu", ["gpu"])],
)
def test_a_run_invites_the_workers_that_suit_it_and_never_the_short_ones(start, backend, queue, helpers):
    run, job = start(["short", "long", "long", "gpu", "gpu"], backend=backend)
    assert (job.queue, spreading.helpers_for(run, job)) == (queue, helpers)


def test_shards_compared_by_a_helper_or_left_by_a_stalled_one_give_the_same_links(
    start, sample_run, monkeypatch
):
    run, job = start(["long", "long", "long"], backend="cpu")
    enqueue, held = jobs.enqueue, []

    def answer_at_once(*arguments, folder, shards, part, **options):
        helper = enqueue(*arguments, folder=folder, shards=shards[:3], part=part, **options)
        if part == 2:
            jobs.work(helper.pk)
        else:
            held.append((run.folder / folder / f"claim-{shards[-1]}").open("w"))
            fcntl.flock(held[0], fcntl.LOCK_EX)
        return helper

    monkeypatch.setattr(jobs, "enqueue", answer_at_once)
    jobs.work(job.pk)
    held[0].close()
    job.refresh_from_db()
    assert job.state == "done"
    assert (run.folder / "links.csv").read_bytes() == (sample_run.folder / "links.csv").read_bytes()
    work = [sum(d["units"] for d in job.details["devices"] if f"#{n} " in d["name"]) for n in (1, 2)]
    assert work == [(2000 - 3 * 256) * 800, 3 * 256 * 800]
    helpers = Job.objects.filter(kind=spreading.HELP).order_by("part")
    assert [helper.state for helper in helpers] == ["done", "cancelled"]
