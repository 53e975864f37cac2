"""Data marts across an upgrade and a restore."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from zipfile import ZipFile

from tests.formats.test_releases import HERE
from tests.service import Service, command

VISIT = """
import json
from pareia.server import launcher
launcher.set_up()
from django.conf import settings
settings.REDIS_URL = None
launcher.migrate()
from linkage.services import exports
from linkage.models import Export
from tests.formats.visit import finish_jobs
old = list(Export.objects.filter(pk__lte=2).order_by("pk"))
finish_jobs(new := exports.order(old[0].user, old[0].run, "all-a", "csv"))
seen = [[e.audience, exports.open_to_analysts(e, e.held), [c.name for c in e.held]] for e in old]
print(json.dumps([seen, new.file.read_text()]))
"""


def visit(home):
    environment = Service(home).environment
    return json.loads(
        subprocess.check_output([sys.executable, "-c", VISIT], env=environment, cwd=HERE.parents[1])
    )


def test_old_marts_are_closed_to_analysts_and_pseudonyms_survive_a_restore(tmp_path):
    with ZipFile(HERE / "0.1.0.zip") as archive:
        archive.extractall(tmp_path)
    with closing(sqlite3.connect(tmp_path / "home/pareia.sqlite3")) as database, database:
        database.execute(
            "INSERT INTO linkage_export (id, run_id, user_id, contents, format, created, identifying, "
            "columns) SELECT 2, run_id, user_id, contents, format, created, 0, ? FROM linkage_export",
            ['{"a": ["sex"], "b": []}'],
        )
    old, mart = visit(tmp_path / "home")
    assert old == [["managers", False, ["a_id", "a_sex", "b_id"]], ["unchecked", False, ["a_sex"]]]
    assert mart.startswith('"pseudonym_a"') and len(mart.splitlines()) > 200

    assert command(tmp_path / "home", "backup", tmp_path / "new.zip").returncode == 0
    assert command(tmp_path / "restored", "restore", tmp_path / "new.zip").returncode == 0
    assert visit(tmp_path / "restored") == [old, mart]
