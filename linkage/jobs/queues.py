"""Redis as a doorbell: it carries job ids to RQ workers, and nothing is lost with it."""

import logging
from contextlib import suppress
from types import FrameType
from typing import Any
from uuid import uuid4

import django_rq
import rq
from django.conf import settings
from django.db import DatabaseError, connections
from redis import RedisError
from rq.serializers import JSONSerializer
from rq.worker_registration import register

from linkage.jobs import gpus
from linkage.jobs.heartbeat import abandon
from linkage.models import Job

logger = logging.getLogger(__name__)

SHORT, LONG, GPU = "short", "long", "gpu"
QUEUES = (SHORT, LONG, GPU)


class Worker(rq.Worker):
    max_connection_wait_time = 2.0

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # `manage.py rqworker` would otherwise unpickle whatever it finds in Redis.
        super().__init__(*args, **{**kwargs, "serializer": JSONSerializer})

    def serialize(self) -> dict[str, Any]:
        """The status page may be served by another host, so each worker says what its own has."""
        return super().serialize() | {"gpus": "\n".join(gpus.installed())}

    def heartbeat(self, timeout: int | None = None, pipeline: Any = None) -> None:
        super().heartbeat(timeout, pipeline)
        if self.birth_date:  # Redis may have restarted and forgotten us.
            (self.connection if pipeline is None else pipeline).hset(self.key, mapping=self.serialize())
            register(self, pipeline)

    def fork_work_horse(self, job: rq.job.Job, queue: rq.Queue) -> None:
        self._job_id = job.args[0]
        super().fork_work_horse(job, queue)

    def handle_work_horse_killed(self, *_: Any) -> None:  # type: ignore[override]
        with suppress(DatabaseError):
            abandon(Job.objects.filter(pk=self._job_id))
        connections.close_all()  # The next work-horse must not inherit one.

    def request_stop(self, signum: int, frame: FrameType | None) -> None:
        """Stop now: a run may have hours left, and resumes from its shards."""
        if self.horse_pid:
            self.kill_horse()
            self.wait_for_horse()
            self.handle_work_horse_killed()
        raise SystemExit


def send(queue: str, job_id: int) -> None:
    if settings.REDIS_URL is None:
        return
    message = f"{job_id}-{uuid4().hex}"  # one job may be sent twice, but RQ's ids must differ
    try:
        django_rq.get_queue(queue).enqueue(
            "linkage.jobs.work", job_id, job_id=message, result_ttl=0, failure_ttl=3600
        )
    except RedisError:
        logger.warning("Redis cannot be reached. Job %s will be sent when it is back.", job_id)


def send_missing(queue: str, job_ids: list[int]) -> None:
    if settings.REDIS_URL is None or not job_ids:
        return
    with suppress(RedisError):
        present = {message.partition("-")[0] for message in django_rq.get_queue(queue).job_ids}
        for job_id in job_ids:
            if str(job_id) not in present:
                send(queue, job_id)


def count_workers(queue: str) -> int:
    if settings.REDIS_URL is not None:
        with suppress(RedisError):
            return len(rq.Worker.all(queue=django_rq.get_queue(queue), serializer=JSONSerializer))
    return 0
