"""Redis as a doorbell: it carries job ids to RQ workers, and nothing is lost with it."""

import logging
from contextlib import suppress
from typing import Any

import django_rq
import rq
from django.conf import settings
from redis import RedisError
from rq.serializers import JSONSerializer

logger = logging.getLogger(__name__)

SHORT, LONG, GPU = "short", "long", "gpu"
QUEUES = (SHORT, LONG, GPU)


class Worker(rq.Worker):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # `manage.py rqworker` would otherwise unpickle whatever it finds in Redis.
        super().__init__(*args, **{**kwargs, "serializer": JSONSerializer})


def send(queue: str, job_id: int) -> None:
    if settings.REDIS_URL is None:
        return
    try:
        django_rq.get_queue(queue).enqueue(
            "linkage.jobs.work", job_id, job_id=f"job-{job_id}", result_ttl=0, failure_ttl=3600
        )
    except RedisError:
        logger.warning("Redis cannot be reached. Job %s will be sent when it is back.", job_id)


def send_missing(queue: str, job_ids: list[int]) -> None:
    if settings.REDIS_URL is None or not job_ids:
        return
    with suppress(RedisError):
        present = set(django_rq.get_queue(queue).job_ids)
        for job_id in job_ids:
            if f"job-{job_id}" not in present:
                send(queue, job_id)


def count_workers(queue: str) -> int:
    if settings.REDIS_URL is not None:
        with suppress(RedisError):
            return len(rq.Worker.all(queue=django_rq.get_queue(queue), serializer=JSONSerializer))
    return 0
