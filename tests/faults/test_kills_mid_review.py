"""kill -9 while people review. No decision that the server acknowledged is lost, and none counts twice."""

import pytest

from tests.faults.installation import family
from tests.faults.team import VOTES, Team


@pytest.mark.parametrize("name", ["web", "redis", "worker short-1"])
def test_a_process_is_killed_with_its_children(name, server, demo_data):
    team, before = Team(server.url, demo_data.logins), dict(server.rows(VOTES))
    with team.at_work():
        victim = server.pid(name)
        server.kill(*family(victim))
        server.revived(name, victim)
    assert dict(server.rows(VOTES)) == before | team.acknowledged


def test_the_web_server_is_killed_without_its_children(server, demo_data):
    team, before = Team(server.url, demo_data.logins), dict(server.rows(VOTES))
    with team.at_work():
        server.kill(victim := server.pid("web"))
        server.revived("web", victim)
    assert dict(server.rows(VOTES)) == before | team.acknowledged
