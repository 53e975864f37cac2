"""`pareia worker` beside `pareia serve`, sharing its Redis, database and data folder."""

import os
import re
import signal
import sqlite3
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest
from redis import Redis, RedisError

from pareia.server.home import redis_socket
from tests.faults.installation import A_MINUTE, Installation, alive, family, open_files
from tests.service import wait_for


@pytest.fixture(scope="module")
def other(server, folder):
    with Installation(folder, "worker", "--queue", "long") as other:
        yield other


def long_workers(server):
    with suppress(RedisError), Redis(unix_socket_path=str(redis_socket(server.home))) as redis:
        return redis.scard("rq:workers:long")


def hold_a_shared_run(server, other, boss):
    """Returns the run, and the work-horse of each of the two."""
    wait_for(lambda: long_workers(server) == 2, A_MINUTE)
    run = server.hold_a_run(boss)
    wait_for(lambda: len(server.gate.holding(run)) == 2)
    return run, [
        server.gate.holding(run).intersection(family(each.process.pid)).pop() for each in (server, other)
    ]


def test_they_share_a_run_and_a_short_job_does_not_wait_for_it(server, other, boss, demo_data):
    run, horses = hold_a_shared_run(server, other, boss)
    boss.upload("short.csv", (demo_data.home / "sample/events.csv").read_bytes())
    wait_for(lambda: boss.can_map("short.csv"))
    assert server.job_of(run) == ("running", 1)
    server.gate.open()
    assert boss.await_links(run) == demo_data.links
    assert {entry.pid for entry in server.gate.entries("finished", run)} == set(horses)


@pytest.mark.parametrize("victim", ["the run's own", "its helper"])
def test_one_of_the_two_is_killed(victim, server, other, boss, demo_data):
    run, horses = hold_a_shared_run(server, other, boss)
    claim = server.home / f"projects/1/runs/{run}/.unfinished/job"
    [owner] = [horse for horse in horses if claim in open_files(horse)]
    horse = owner if victim == "the run's own" else (set(horses) - {owner}).pop()
    [server, other][horses.index(horse)].kill(horse)
    server.gate.open()
    assert boss.await_links(run) == demo_data.links
    assert server.job_of(run) == ("done", 2 if horse == owner else 1)


@pytest.mark.parametrize("then", ["resume", "delete"])
def test_a_run_is_cancelled_and_at_once(then, server, other, boss, demo_data):
    """The cancelled process is frozen, so it still holds the run's folder."""
    run, horses = hold_a_shared_run(server, other, boss)
    folder = server.home / f"projects/1/runs/{run}"
    [owner] = [horse for horse in horses if folder / ".unfinished/job" in open_files(horse)]
    jobs = f"SELECT id, state FROM linkage_job WHERE kind = 'run' AND subject_id = {run}"
    with frozen(owner, server):
        boss.post(f"/jobs/{server.rows(jobs)[0][0]}/cancel/")
        boss.post(f"/runs/{run}/{then}/")
        server.gate.open()
        if then == "resume":
            wait_for(lambda: waits_for_a_lock(server, other) or server.rows(jobs)[1][1] == "refused")
        else:
            (folder / ".unfinished").mkdir(parents=True, exist_ok=True)  # as its next write may
    if then == "resume":
        wait_for(lambda: server.rows(jobs)[1][1] != "running")
        assert boss.links(run) == demo_data.links
    else:
        wait_for(lambda: not alive(owner))
        assert not folder.exists()


@contextmanager
def frozen(pid, server):
    with closing(sqlite3.connect(server.home / "pareia.sqlite3", timeout=30)) as database:
        database.execute("BEGIN IMMEDIATE")  # so that it is not frozen in a write
        os.kill(pid, signal.SIGSTOP)
        wait_for(lambda: "(stopped)" in Path(f"/proc/{pid}/status").read_text())
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def waits_for_a_lock(*installations):
    waiting = set(re.findall(r"-> \w+ +\w+ +\w+ +(\d+)", Path("/proc/locks").read_text()))
    return waiting & {str(pid) for each in installations for pid in family(each.process.pid)}


def test_they_share_runs_again_after_redis_was_killed(server, other, boss, demo_data):
    server.kill(redis := server.pid("redis"))
    server.revived("redis", redis)
    run, _ = hold_a_shared_run(server, other, boss)
    server.gate.open()
    assert boss.await_links(run) == demo_data.links
