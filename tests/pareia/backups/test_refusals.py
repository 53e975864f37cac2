"""What backup and restore refuse. A refusal changes nothing."""

import json
import random
import sqlite3
import stat
from contextlib import closing, suppress
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import pytest

from linkage.pipeline.errors import InputError
from pareia.backups import tables
from pareia.backups.archive import MANIFEST, Manifest, opened, write_manifest
from tests.service import command


@pytest.fixture(scope="module")
def backup(demo_data, tmp_path_factory):
    path = tmp_path_factory.mktemp("backup") / "backup.zip"
    assert command(demo_data.home, "backup", path).returncode == 0
    return path


def refusal(*arguments):
    done = command(*arguments)
    assert done.returncode == 2 and len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr


def small_archive(path, *members):
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for member in ("tables/one.jsonl", "projects/1/files/a", *members):
            archive.writestr(member, "some content " * 5)
        write_manifest(
            archive, Manifest("0", "today", [("linkage", "0001_initial")], {}, archive.namelist(), [])
        )
    return path


def read(path):
    with opened(path) as (archive, manifest):
        return manifest, [archive.read(name) for name in manifest.members]


def test_a_backup_replaces_no_file_and_stays_out_of_the_data_folder(demo_data, backup, tmp_path):
    before = backup.read_bytes()
    assert "exists already" in refusal(demo_data.home, "backup", backup)
    assert backup.read_bytes() == before
    assert "outside the data folder" in refusal(
        demo_data.home, "backup", demo_data.home / "projects/backup.zip"
    )
    assert "holds no installation" in refusal(tmp_path / "mistyped", "backup", tmp_path / "backup.zip")
    assert not list(tmp_path.iterdir())


def test_restore_replaces_neither_files_nor_a_database(backup, tmp_path):
    (tmp_path / "projects/7").mkdir(parents=True)
    assert "holds an installation already" in refusal(tmp_path, "restore", backup)
    (tmp_path / "projects/7").rmdir()
    with closing(sqlite3.connect(tmp_path / "pareia.sqlite3")) as database:
        database.execute("CREATE TABLE precious (one)")
        assert "database is not empty" in refusal(tmp_path, "restore", backup)
        assert database.execute("SELECT name FROM sqlite_master").fetchall() == [("precious",)]


def test_damage_in_the_last_file_undoes_the_restore_so_that_another_can_follow(backup, tmp_path):
    with ZipFile(backup) as archive:
        place = archive.getinfo(MANIFEST).header_offset - 20
    content, home = bytearray(backup.read_bytes()), tmp_path / "home"
    content[place] ^= 0xFF
    (tmp_path / "damaged.zip").write_bytes(content)
    assert "damaged.zip is damaged" in refusal(home, "restore", tmp_path / "damaged.zip")
    assert not [*home.glob("projects"), *home.glob("incoming/*")]
    assert command(home, "restore", backup).returncode == 0


def test_no_cut_or_changed_byte_goes_unnoticed_unless_it_is_harmless(tmp_path):
    path, chance = small_archive(tmp_path / "backup.zip"), random.Random(1)
    whole, expected = path.read_bytes(), read(path)
    for place in range(len(whole)):
        path.write_bytes(whole[:place])
        with pytest.raises(InputError, match="damaged"):
            read(path)
        for flipped in (1 << chance.randrange(8), chance.randrange(1, 256)):
            path.write_bytes(whole[:place] + bytes([whole[place] ^ flipped]) + whole[place + 1 :])
            with suppress(InputError):
                assert read(path) == expected


def link(name):
    member = ZipInfo(name)
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


@pytest.mark.parametrize(
    "member",
    ["../x", "/x", "projects/1/../../x", "projects/1/a\\..\\x", "secret.key", link("projects/1/x")],
    ids=str,
)
def test_a_member_that_could_lead_out_of_its_project_is_refused(member, tmp_path):
    with pytest.raises(InputError, match="does not belong"):
        read(small_archive(tmp_path / "backup.zip", member))


def test_a_backup_by_a_newer_version_is_refused(tmp_path):
    with ZipFile(tmp_path / "backup.zip", "w") as archive:
        archive.writestr(MANIFEST, json.dumps({"format": 9999}))
    with pytest.raises(InputError, match="newer Pareia"):
        read(tmp_path / "backup.zip")
    with pytest.raises(InputError, match="newer Pareia"):
        tables.schema([("linkage", "9999_new")])
