"""`pareia worker` beside `pareia serve`, sharing its Redis, database and data folder."""

from contextlib import suppress

import pytest
from redis import Redis, RedisError

from pareia.home import redis_socket
from tests.faults.installation import A_MINUTE, Installation, family, open_files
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


def test_they_share_runs_again_after_redis_was_killed(server, other, boss, demo_data):
    server.kill(redis := server.pid("redis"))
    server.revived("redis", redis)
    run, _ = hold_a_shared_run(server, other, boss)
    server.gate.open()
    assert boss.await_links(run) == demo_data.links
