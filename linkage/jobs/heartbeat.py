"""Shows that a job's process is alive, and interrupts it once the job is no longer its own."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from types import FrameType

from django.db import DatabaseError, InterfaceError, connection
from django.db.models import QuerySet
from django.db.models.functions import Now

from linkage.models import Job

BEAT_SECONDS = 1.0
GRACE_BEATS = 2  # in which a job that reports its progress stops by itself


class Cancelled(Exception):
    """This process no longer holds the job."""


def abandon(jobs: QuerySet[Job]) -> None:
    """For jobs whose process is known to be dead: they are taken up again without the usual wait."""
    jobs.filter(state=Job.State.RUNNING).update(heartbeat=datetime.fromtimestamp(0, UTC))


@contextmanager
def beating(mine: QuerySet[Job]) -> Iterator[None]:
    """For the main thread. `mine` holds the job for as long as this process does."""
    over, main = threading.Event(), threading.get_ident()

    def interrupt(_signal: int, _frame: FrameType | None) -> None:
        if not over.is_set():
            raise Cancelled

    def beat() -> None:
        missed = 0
        while not over.wait(BEAT_SECONDS):
            try:
                missed += not mine.update(heartbeat=Now())
            except (DatabaseError, InterfaceError):
                connection.close()  # the next beat connects again
            if missed == GRACE_BEATS:
                signal.pthread_kill(main, signal.SIGUSR1)
                break
        connection.close()

    before = signal.signal(signal.SIGUSR1, interrupt)
    heart = threading.Thread(target=beat, daemon=True)
    heart.start()
    try:
        yield
    finally:
        over.set()
        heart.join()
        signal.signal(signal.SIGUSR1, before)
