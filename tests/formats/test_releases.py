"""Today's code opens what each release stored. `tests.formats.record` adds a release."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pytest

from linkage.pipeline.errors import InputError
from linkage.pipeline.shared.stored import open_run
from linkage.pipeline.version import VERSION
from tests.damage import zero_the_end
from tests.service import Service, command

HERE = Path(__file__).parent
RELEASES = sorted(HERE.glob("*.zip"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.stem)
def release(request, tmp_path):
    with ZipFile(request.param) as archive:
        archive.extractall(tmp_path)
    return tmp_path


def assert_same_as_when_stored(home, release):
    visit, environment = [sys.executable, "-m", "tests.formats.visit"], Service(home).environment
    printed = subprocess.check_output(visit, env=environment, cwd=HERE.parents[1])
    stored = json.loads((release / "seen.json").read_text())
    assert stored["votes"] and all(stored["runs"][0].values()) and stored["runs"][1]["links"]
    assert json.loads(printed) == stored


def test_this_version_has_been_recorded():
    assert VERSION in [path.stem for path in RELEASES], "run python -m tests.formats.record"


def test_the_next_release_can_be_recorded(tmp_path):
    record = [sys.executable, "-m", "tests.formats.record", tmp_path / "next.zip"]
    subprocess.run(record, env=Service(tmp_path).environment, cwd=HERE.parents[1], check=True)
    with ZipFile(tmp_path / "next.zip") as archive:
        assert {"home/pareia.sqlite3", "backup.zip", "seen.json"} < set(archive.namelist())
        assert not [name for name in archive.namelist() if "secret" in name]


def test_its_data_folder_opens(release):
    assert_same_as_when_stored(release / "home", release)


def test_its_backup_is_restored(release):
    assert command(release / "restored", "restore", release / "backup.zip").returncode == 0
    assert_same_as_when_stored(release / "restored", release)


@pytest.mark.parametrize("release", RELEASES[:1], indirect=True, ids=["first"])
class TestWhatANewerVersionStoredIsRefused:
    @pytest.mark.parametrize("arguments", [("serve", "--port", "0"), ("worker",)], ids=["serve", "worker"])
    def test_database(self, release, arguments):
        with closing(sqlite3.connect(release / "home/pareia.sqlite3")) as database, database:
            database.execute(
                "INSERT INTO django_migrations VALUES (NULL, 'review', '9999_new', '2099-01-01')"
            )
        refused = command(release / "home", *arguments)
        assert refused.returncode == 2 and "newer Pareia" in refused.stderr

    def test_run(self, release):
        summary = release / "home/projects/1/runs/1/summary.json"
        summary.write_text(json.dumps(json.loads(summary.read_text()) | {"format": 9999}))
        with pytest.raises(InputError, match="newer Pareia"):
            open_run(summary.parent)


def test_what_a_release_stored_is_checked_once_it_is_upgraded(release):
    assert_same_as_when_stored(release / "home", release)
    zero_the_end(release / "home/projects/1/runs/1/store/score.npy")
    assert "score.npy" in command(release / "home", "backup", release / "second.zip").stderr
