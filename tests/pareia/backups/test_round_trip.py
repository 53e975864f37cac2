"""Backups of a server that is in use, on each database and from one to the other."""

import json
import stat
import subprocess
import sys
from zipfile import ZipFile

import pytest

from tests import on_postgres
from tests.faults.installation import ROOT, Installation, copy_home
from tests.faults.team import Team
from tests.person import Person
from tests.service import Service, command


def contents(backup):
    """Each table's rows, and each file's bytes."""
    with ZipFile(backup) as archive:
        found = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(found.pop("manifest.json"))
    for name in [name for name in found if name.startswith("tables/")]:
        found[name[7:-6]] = [json.loads(line) for line in found.pop(name).splitlines()]
    for job in found["linkage_job"]:
        del job["heartbeat"]  # A restore marks running jobs as dead.
    return found | {"last_ids": manifest["last_ids"]}


def succeed(*arguments, **environment):
    done = command(*arguments, **environment)
    assert done.returncode == 0, done.stderr


@pytest.fixture
def new_database(request):
    """Gives the environment of an empty database: on PostgreSQL, or else in the data folder."""
    if request.param == "sqlite":
        yield dict
        return
    psycopg = pytest.importorskip("psycopg")
    names = iter(["first", "second"])
    with on_postgres.server() as url, psycopg.connect(url, autocommit=True) as server:

        def make():
            server.execute(f"CREATE DATABASE {(name := next(names))}")
            return {"DATABASE_URL": f"{url.rpartition('/')[0]}/{name}"}

        yield make


@pytest.mark.parametrize("new_database", ["sqlite", "postgresql"], indirect=True)
def test_a_live_installation_comes_back_as_it_was(new_database, demo_data, tmp_path):
    (first := tmp_path / "first").mkdir()
    (second := tmp_path / "second").mkdir()
    database, live = new_database(), tmp_path / "live.zip"
    if database:  # as one moves from SQLite to PostgreSQL
        succeed(demo_data.home, "backup", tmp_path / "sqlite.zip")
        succeed(first / "home", "restore", tmp_path / "sqlite.zip", **database)
    else:
        copy_home(demo_data.home, first / "home")

    with Installation(first, "serve", "--port", "0", **database) as server:
        boss, team = (
            Person(server.url, "manager", demo_data.logins["manager"]),
            Team(server.url, demo_data.logins),
        )
        assert boss.links(1) == demo_data.links
        assert boss.get("/runs/2/people.csv").text == demo_data.people
        assert boss.post("/projects/new/", name="Gone").url.endswith("/projects/2/")
        boss.post("/projects/2/delete/", confirmation="Gone")
        unfinished = server.hold_a_run(boss)
        with team.at_work():
            acknowledged = dict(team.acknowledged)
            succeed(server.home, "backup", live, **database)

    saved = contents(live)
    assert stat.S_IMODE(live.stat().st_mode) == 0o600
    assert [project["id"] for project in saved["linkage_project"]] == [1]
    assert not [name for name in saved if "session" in name or "secret" in name or "unfinished" in name]
    votes = {vote["token"].replace("-", ""): vote["answer"] for vote in saved["review_vote"]}
    assert acknowledged.items() <= votes.items()
    # A vote and its audit entry are written together, so they agree only if the tables are of one moment.
    assert len(votes) == sum(entry["action"].startswith("Labelled") for entry in saved["linkage_auditentry"])

    database = new_database()
    succeed(second / "home", "restore", live, **database)
    succeed(second / "home", "backup", tmp_path / "again.zip", **database)
    assert contents(tmp_path / "again.zip") == saved

    with Installation(second, "serve", "--port", "0", **database) as server:
        boss = Person(server.url, "manager", demo_data.logins["manager"])
        settled = [pair for pair in saved["review_pair"] if pair["label"] and pair["sources_id"] == 1]
        labels = {(str(p["record_a"]), str(p["record_b"])): p["label"] for p in settled}
        assert boss.labels(1) == labels != {}
        assert boss.post("/projects/new/", name="New").url.endswith("/projects/3/")
        assert boss.await_links(unfinished) == boss.links(1)


def test_a_database_that_awaits_an_upgrade_is_saved_as_it_is_and_upgraded_by_restore(demo_data, tmp_path):
    copy_home(demo_data.home, old := tmp_path / "old")
    downgrade = [sys.executable, ROOT / "manage.py", "migrate", "axes", "0006", "--skip-checks"]
    subprocess.run(downgrade, env=Service(old).environment, check=True)
    succeed(old, "backup", tmp_path / "old.zip")
    succeed(tmp_path / "new", "restore", tmp_path / "old.zip")
    succeed(tmp_path / "new", "backup", tmp_path / "new.zip")
    before, after = contents(tmp_path / "old.zip"), contents(tmp_path / "new.zip")
    assert set(before) < set(after)
    assert before["linkage_auditentry"] == after["linkage_auditentry"]
