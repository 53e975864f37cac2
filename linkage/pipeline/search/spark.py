"""Compares a run's shards on Spark executors, which read, encode and compare them in the work folder.

Only the folder's path and shard numbers pass through Spark; records never do.
"""

import os
import re
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from uuid import uuid4

from compute import DeviceError
from linkage.pipeline.errors import DamageError, InputError
from linkage.pipeline.search.shards import found_path, link_shard
from linkage.pipeline.search.stream import Executor
from linkage.pipeline.version import VERSION

LOOPBACK = "127.0.0.1"
POLL_SECONDS = 0.5


class SparkError(DeviceError):
    """Spark could not do the work. As when a GPU fails, the run keeps its finished shards."""


def spark_executor(master: str, backend: str = "auto") -> Executor:
    """`backend` is what each executor runs on. A Spark context that is open already is used as it is."""
    if not find_spec("pyspark"):
        raise InputError("Spark runs need pareia[spark], which is not installed.")
    return partial(_compare, master, backend)


def _compare(master: str, backend: str, folder: Path, shards: list[int]) -> Iterator[int]:
    if not shards:
        return
    task = partial(_on_executor, str(folder.resolve()), backend, VERSION)
    group, waiting = uuid4().hex, list(shards)
    with ThreadPoolExecutor(1) as pool, _context(master) as context:

        def run() -> list[str]:
            context.setJobGroup(group, "Pareia: compare shards", interruptOnCancel=True)
            return context.parallelize(shards, len(shards)).flatMap(task).collect()

        # A job reports only at its end, so progress is read from the folder.
        job = pool.submit(run)
        try:
            while not wait([job], POLL_SECONDS).done:
                done = {shard for shard in waiting if found_path(folder, shard).exists()}
                waiting = [shard for shard in waiting if shard not in done]
                yield from sorted(done)
        finally:
            context.cancelJobGroup(group)
        if error := job.exception():
            raise SparkError(f"The Spark job failed: {_cause(error)}") from error
        if refusals := job.result():
            raise SparkError(refusals[0])
    yield from waiting


def _on_executor(folder: str, backend: str, wanted: str, shard: int) -> list[str]:
    """Returns what is wrong with this executor's set-up, if anything; a retry would not mend that."""
    if wanted != VERSION:
        return [f"A Spark executor has Pareia {version('pareia')}, but the run needs {wanted}."]
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        return [
            "A Spark executor cannot use the output folder. "
            "All executors need it at the same path, and must run as the user who owns it."
        ]
    with suppress(DamageError):  # The driver finds the result missing, and writes the shard again.
        link_shard(Path(folder), shard, backend)
    return []


@contextmanager
def _context(master: str) -> Iterator[Any]:
    from pyspark import SparkConf, SparkContext

    if active := SparkContext._active_spark_context:
        yield active
        return
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
    }
    if master.startswith("local"):
        os.environ.setdefault("SPARK_LOCAL_IP", LOOPBACK)
        settings |= {"spark.driver.host": LOOPBACK, "spark.driver.bindAddress": LOOPBACK}
    try:
        context = SparkContext(master, "Pareia", conf=SparkConf().setAll(list(settings.items())))
    except Exception as error:  # Py4J's and PySpark's errors share no base class.
        raise SparkError(
            f"Spark could not start. It needs Java 17 or later, and a master that answers: {_cause(error)}"
        ) from error
    with context:
        yield context


def _cause(error: BaseException) -> str:
    """The last message in Spark's report, which is mostly Java and Python tracebacks."""
    messages = re.findall(r"\w+(?:Error|Exception): .*", str(error).partition("\n\tat ")[0])
    return str(messages[-1] if messages else error).partition("\n")[0]
