"""The folder where an unfinished run keeps its shards."""

import fcntl
import hashlib
import json
import shutil
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from compute import DeviceError
from linkage.pipeline import spool
from linkage.pipeline.encode.files import Source
from linkage.pipeline.errors import InputError
from linkage.pipeline.spec import Spec, to_dict
from linkage.pipeline.store import STORE, SUMMARY
from linkage.pipeline.version import VERSION

WORK = ".unfinished"


@contextmanager
def workspace(out: Path, spec: Spec, sources: list[Source]) -> Iterator[Path]:
    """Emptied if it holds another job's shards; removed when the run ends, or its input proves bad."""
    if (out / STORE).exists() and not (out / SUMMARY).exists() and not (out / WORK).exists():
        raise InputError(
            "%(folder)s holds a folder named store that is not a run's. Choose another.", folder=out.name
        )
    is_new, work = not out.exists(), out / WORK
    out.mkdir(mode=0o700, parents=True, exist_ok=True)
    work.mkdir(mode=0o700, exist_ok=True)
    job = json.dumps([VERSION, spool.SHARD_ROWS, to_dict(spec), [_identity(source) for source in sources]])
    with (work / "job").open("a+", encoding="utf-8") as claim:
        try:
            fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError("Another run is writing to %(folder)s.", folder=out.name) from None
        claim.seek(0)
        if claim.read() != job:
            for stale in set(work.iterdir()) - {work / "job"}:
                shutil.rmtree(stale) if stale.is_dir() else stale.unlink()
            claim.truncate(0)
            claim.write(job)
            claim.flush()
        shutil.rmtree(work / STORE, ignore_errors=True)  # or a killed run's drafts would stay in it
        try:
            yield work
        except (InputError, DeviceError):
            shutil.rmtree(work)
            with suppress(OSError):
                if is_new:
                    out.rmdir()
            raise
        shutil.rmtree(work, ignore_errors=True)


def _identity(source: Source) -> list[str | int]:
    if source.path is None:
        return [uuid4().hex]  # A data frame may have changed, so its run never resumes.
    status = source.path.stat()
    return [str(source.path.resolve()), status.st_size, status.st_mtime_ns]


def file_digest(path: Path | None) -> "Future[str | None]":
    """A file's SHA-256, worked out while the run goes on."""
    digest: Future[str | None] = Future()

    def compute(path: Path) -> None:
        try:
            with path.open("rb") as file:
                digest.set_result(hashlib.file_digest(file, "sha256").hexdigest())
        except OSError as error:
            digest.set_exception(error)

    if path is None:
        digest.set_result(None)
    else:
        threading.Thread(target=compute, args=[path], daemon=True).start()
    return digest
