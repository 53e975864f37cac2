"""Room held back on the data folder's disk, and given up when the disk is full.

The database can then still record why a job failed, and people can still sign in and delete something.
"""

import errno
import os
import shutil
import sqlite3
from contextlib import suppress

from django.conf import settings

from linkage.pipeline.shared.durable import replacing

RESERVE, RESERVE_BYTES = "reserve", 16 << 20
LEAST_FREE = 1 << 20
POSTGRES_DISK_FULL = "53100"


def release() -> None:
    (settings.HOME / RESERVE).unlink(missing_ok=True)


def tend() -> None:
    free = shutil.disk_usage(settings.HOME).free
    if free < LEAST_FREE:
        release()
    elif free > 2 * RESERVE_BYTES and not (settings.HOME / RESERVE).exists():
        with suppress(OSError), replacing(settings.HOME / RESERVE) as draft:
            draft.write_bytes(os.urandom(RESERVE_BYTES))  # Some file systems store zeros in no room at all.


def was_full(error: BaseException | None) -> bool:
    """Django and XlsxWriter wrap the error that they met in one of their own."""
    return error is not None and (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        or getattr(error, "sqlstate", None) == POSTGRES_DISK_FULL
        or was_full(error.__context__)
    )
