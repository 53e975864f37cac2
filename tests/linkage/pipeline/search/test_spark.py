import json
import os
import subprocess
import sys

import pytest

from linkage.pipeline.encode import spool
from linkage.pipeline.errors import InputError
from linkage.pipeline.guess.mapping import guess_spec
from linkage.pipeline.read import open_table
from linkage.pipeline.run import link
from linkage.pipeline.search import spark
from linkage.pipeline.synthetic import write_people

pytest.importorskip("pyspark")

IN_SMALL_SHARDS = """
import sys
from linkage.pipeline.encode import spool
from pareia.cli import main
spool.SHARD_ROWS = 250
sys.exit(main())
"""


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    write_people(folder, 3000, 600)
    run(folder, folder / "local")
    return folder


def run(people, out, **options):
    a, b = open_table(people / "a.csv"), open_table(people / "b.csv")
    return link(a, b, guess_spec(a, b), out, **options)


def same_links(out, people):
    names = "links.csv", "dubious.csv"
    return all((out / name).read_bytes() == (people / "local" / name).read_bytes() for name in names)


def test_two_executors_give_the_links_of_a_local_run(people, tmp_path):
    settings = {
        "eventLog.enabled": "true",
        "eventLog.dir": tmp_path.as_uri(),
        "eventLog.compress": "false",
        "eventLog.rolling.enabled": "false",
        "cores.max": 2,
        "scheduler.minRegisteredResourcesRatio": 1,
    }
    submit = "".join(f"--conf spark.{name}={value} " for name, value in settings.items()) + "pyspark-shell"
    command = [sys.executable, "-c", IN_SMALL_SHARDS, "link", people / "a.csv", people / "b.csv"]
    options = ["--out", "out", "--engine", "spark", "--master", "local-cluster[2,1,1024]"]
    environment = os.environ | {"PYSPARK_SUBMIT_ARGS": submit}
    subprocess.run([*command, *options], cwd=tmp_path, env=environment, check=True, timeout=300)

    assert len((tmp_path / "out" / "links.csv").read_text().splitlines()) > 300
    assert same_links(tmp_path / "out", people)
    events = map(json.loads, next(tmp_path.glob("app-*")).read_text().splitlines())
    tasks = [event["Task Info"] for event in events if event["Event"] == "SparkListenerTaskEnd"]
    assert len(tasks) == 12
    assert {task["Executor ID"] for task in tasks} == {"0", "1"}


def test_a_cancelled_run_resumes_from_its_finished_shards(people, tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "SHARD_ROWS", 100)
    monkeypatch.setattr(spark, "POLL_SECONDS", 0.01)
    executor, asked = spark.spark_executor("local[1]"), []

    def cancel(progress):
        if list(tmp_path.rglob("found-*")):
            raise InterruptedError

    def counting(folder, shards):
        asked.extend(shards)
        return executor(folder, shards)

    with pytest.raises(InterruptedError):
        run(people, tmp_path, executor=executor, progress=cancel)
    run(people, tmp_path, executor=counting)
    assert 0 < len(asked) < 30
    assert same_links(tmp_path, people)


def test_a_master_that_is_no_url_gets_a_plain_message(people, tmp_path):
    with pytest.raises(InputError, match=r"Could not parse Master URL: 'local-ish'$"):
        run(people, tmp_path, executor=spark.spark_executor("local-ish"))


@pytest.mark.parametrize(("name", "message"), [("missing", "same path"), ("", "FileNotFoundError")])
def test_an_executor_that_cannot_work_says_why(tmp_path, name, message):
    with pytest.raises(spark.SparkError, match=message) as raised:
        list(spark.spark_executor("local[1]")(tmp_path / name, [0]))
    assert "\n" not in str(raised.value)
