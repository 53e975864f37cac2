from contextlib import ExitStack

from tests.faults.installation import A_MINUTE, Installation, alive, family
from tests.faults.team import VOTES, Team
from tests.person import Person
from tests.service import wait_for


def test_every_process_is_killed_mid_run_and_mid_review(folder, demo_data):
    with ExitStack() as servers:
        first = servers.enter_context(Installation(folder, "serve", "--port", "0"))
        boss = Person(first.url, "manager", demo_data.logins["manager"])
        run, team = first.hold_a_run(boss), Team(first.url, demo_data.logins)
        with team.at_work():
            first.kill(*family(first.process.pid))
            first.gate.open()
            port = first.url.rpartition(":")[2]
            second = servers.enter_context(Installation(folder, "serve", "--port", port))
        assert dict(second.rows(VOTES)) == team.acknowledged
        wait_for(lambda: second.job_of(run)[1] == 2, A_MINUTE)
        boss.await_links(run)
        # The download has the team's decisions in it, so the run's own file is compared.
        resumed, undisturbed = (second.home / f"projects/1/runs/{each}/links.csv" for each in (run, 1))
        assert resumed.read_bytes() == undisturbed.read_bytes()
        assert second.compared(run) == demo_data.shards


def test_a_killed_launcher_takes_its_processes_along(folder, demo_data):
    with Installation(folder, "serve", "--port", "0") as first:
        run = first.hold_a_run(Person(first.url, "manager", demo_data.logins["manager"]))
        processes, port = family(first.process.pid), first.url.rpartition(":")[2]
        first.kill(first.process.pid)
        wait_for(lambda: not any(map(alive, processes)), A_MINUTE)
    with Installation(folder, "serve", "--port", port) as second:
        wait_for(lambda: second.job_of(run)[1] == 2, A_MINUTE)
        boss = Person(second.url, "manager", demo_data.logins["manager"])
        assert boss.await_links(run) == boss.links(1)
        assert second.compared(run) == demo_data.shards
