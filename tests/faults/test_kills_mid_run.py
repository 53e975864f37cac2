"""kill -9 while a run is comparing. It ends with the same links, and no shard is compared twice."""

from tests.faults.installation import A_MINUTE, family, parent_of
from tests.service import wait_for

WORKER = "worker long-1"


def test_a_killed_work_horse(server, boss, demo_data):
    run = server.hold_a_run(boss)
    server.kill(*server.gate.holding(run))
    server.gate.open()
    wait_for(lambda: server.job_of(run)[1] == 2, A_MINUTE)
    assert boss.await_links(run) == demo_data.links
    assert server.compared(run) == demo_data.shards


def test_a_killed_worker_whose_horse_runs_on(server, boss, demo_data):
    run, worker = server.hold_a_run(boss), server.pid(WORKER)
    assert {parent_of(horse) for horse in server.gate.holding(run)} == {worker}
    server.kill(worker)
    server.revived(WORKER, worker)
    server.gate.open()
    assert boss.await_links(run) == demo_data.links
    assert server.compared(run) == demo_data.shards


def test_killed_redis_with_one_run_going_and_one_waiting(server, boss, demo_data):
    going, waiting = server.hold_a_run(boss), boss.start_run()
    server.kill(server.pid("redis"))
    asked_meanwhile = boss.start_run()
    server.gate.open()
    wait_for(lambda: server.job_of(waiting)[0] != "queued", A_MINUTE)
    for run in (going, waiting, asked_meanwhile):
        assert boss.await_links(run) == demo_data.links
    assert server.compared(going) == demo_data.shards


def test_a_killed_web_server(server, boss, demo_data):
    run = server.hold_a_run(boss)
    server.kill(*family(server.pid("web")))
    assert "The run goes on" in boss.get(f"/runs/{run}/").text
    server.gate.open()
    assert boss.await_links(run) == demo_data.links
    assert server.job_of(run) == ("done", 1)


def test_a_run_that_is_killed_every_time_fails_with_a_reason_and_can_be_resumed(server, boss, demo_data):
    run, killed = server.hold_a_run(boss), set()
    for _ in range(3):
        horses = wait_for(lambda: server.gate.holding(run) - killed)
        server.kill(*horses)
        killed.update(horses)
    wait_for(lambda: server.job_of(run) == ("failed", 3), A_MINUTE)
    assert "It may have run out of memory" in boss.get(f"/runs/{run}/").text
    server.gate.open()
    boss.post(f"/runs/{run}/resume/")
    assert boss.await_links(run) == demo_data.links
    assert server.compared(run) == demo_data.shards
