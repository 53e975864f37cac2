"""The administrators' page of queues, workers, GPUs and disk."""

import shutil
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any

import django_rq
from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.db import connection
from django.db.models import Count, Min, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_GET
from redis import RedisError

from linkage import access
from linkage.jobs import gpus, queues
from linkage.models import Job, Project

PURPOSES = {
    queues.SHORT: _("File checks, figures and exports"),
    queues.LONG: _("Runs, and work on large files"),
    queues.GPU: _("Runs on a GPU"),
}
NEARLY_FULL = 0.9


@require_GET
def page(request: HttpRequest) -> HttpResponse:
    if not access.user(request).is_superuser:
        raise PermissionDenied
    workers, disk = _workers(), shutil.disk_usage(settings.HOME)
    hosts = {socket.gethostname(): gpus.installed()}
    hosts |= {worker["host"]: worker["gpus"] for worker in workers or () if worker["gpus"]}
    sizes = [(project, _size(project.folder)) for project in Project.objects.all()]
    context = {
        "database": connection.display_name,
        "has_redis": settings.REDIS_URL is not None,
        "workers": workers,
        "queues": [_queue(name, workers) for name in queues.QUEUES],
        "running": Job.objects.filter(state=Job.State.RUNNING).select_related("project").order_by("id"),
        "gpus": [(host, gpu) for host, found in sorted(hosts.items()) for gpu in found],
        "home": settings.HOME,
        "disk": disk,
        "nearly_full": disk.used > NEARLY_FULL * (disk.used + disk.free),
        "sizes": sorted(sizes, key=lambda pair: -pair[1]),
    }
    return render(request, "status.html", context)


def _workers() -> list[dict[str, Any]] | None:
    """None when there is no Redis to ask."""
    if settings.REDIS_URL is None:
        return None
    try:
        redis: Any = django_rq.get_connection(queues.SHORT)
        found = [
            {
                "host": worker.hostname,
                "process": worker.pid,
                "queues": worker.queue_names(),
                "busy": worker.get_state() == "busy",
                "silence": worker.last_heartbeat and (timezone.now() - worker.last_heartbeat).total_seconds(),
                "gpus": (redis.hget(worker.key, "gpus") or b"").decode().splitlines(),
            }
            for worker in queues.Worker.all(connection=redis)
        ]
    except RedisError:
        return None
    return sorted(found, key=lambda worker: (worker["host"] or "", worker["queues"], worker["process"] or 0))


def _queue(name: str, workers: list[dict[str, Any]] | None) -> dict[str, Any]:
    waiting, running = Q(state=Job.State.QUEUED), Q(state=Job.State.RUNNING)
    jobs = Job.objects.filter(waiting | running, queue=name).aggregate(
        waiting=Count("pk", filter=waiting),
        running=Count("pk", filter=running),
        oldest=Min("created", filter=waiting),
    )
    return jobs | {
        "name": name,
        "purpose": PURPOSES[name],
        "wait": jobs["oldest"] and (timezone.now() - jobs["oldest"]).total_seconds(),
        "workers": None if workers is None else sum(name in worker["queues"] for worker in workers),
    }


def _size(folder: Path) -> int:
    size = 0
    with suppress(FileNotFoundError):  # the project is being deleted
        for path in folder.rglob("*"):
            with suppress(FileNotFoundError):  # a running job's temporary file
                size += path.stat().st_size if path.is_file() else 0
    return size
