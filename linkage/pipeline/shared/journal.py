"""Changes several entries of a folder as one. After a kill they are all old, or all new once it is opened."""

import fcntl
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from linkage.pipeline.shared.durable import sync

NEXT, _PLAN, _OLD = ".next", ".obsolete", ".old"


def commit(ready: Path, folder: Path, obsolete: Iterable[str]) -> None:
    """The entries of `ready`, which is on the same disk, replace their namesakes. Others are `obsolete`."""
    (ready / _PLAN).write_text("\n".join(obsolete))
    sync(ready / _PLAN)
    sync(ready)
    ready.rename(folder / NEXT)
    sync(folder)
    settled(folder)


def settled(folder: Path) -> Path:
    """Completes a change that has been committed. Each step can be taken again."""
    if not (ready := folder / NEXT).is_dir():
        return folder
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (ready / _PLAN).exists():
            for name in (ready / _PLAN).read_text().splitlines():
                (folder / Path(name).name).unlink(missing_ok=True)
            for path in sorted(set(ready.iterdir()) - {ready / _PLAN, ready / _OLD}, key=Path.is_file):
                if (folder / path.name).is_dir():
                    (ready / _OLD).mkdir(exist_ok=True)
                    (folder / path.name).rename(ready / _OLD / path.name)
                path.replace(folder / path.name)
            sync(folder)
        shutil.rmtree(ready, ignore_errors=True)
    finally:
        os.close(lock)
    return folder
