"""A backup vouches for what it saves."""

import re
from itertools import cycle
from pathlib import Path
from zipfile import ZipFile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from linkage.pipeline.errors import InputError
from linkage.services import index
from pareia.backups.save import save
from tests.accuracy.visitor import Visitor
from tests.damage import HARMS, cut, flip, unseal, zero
from tests.faults.installation import copy_home
from tests.service import command

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def stored(run, manager, run_jobs, sample_files):
    """One file of each kind that cannot be made again from the others."""
    boss, truth = Visitor(manager, run, run_jobs), (sample_files / "truth.csv").read_bytes()
    boss.draw()
    boss.simulate_labels(set(boss.asked()[::2]))
    boss.apply(7000, 9000)
    boss.act("add_truth", file=SimpleUploadedFile("t.csv", truth))
    manager.post(f"/runs/{run.pk}/exports/", {"contents": "linked", "format": "csv"})
    run_jobs()
    names = ["summary.json", "store/score.npy", "store/b.arrow", "sample.npz", "model-2/held-out.npy"]
    return [
        *(run.folder / name for name in [*names, run.probability_file]),
        *run.project.folder.glob("truth/*/t.csv"),
        run.exports.get().file,
        run.dataset_a.file,
    ]


def test_an_indexs_person_ids_are_vouched_for_and_its_other_people_files_are_not(
    mapping, manager, run_jobs, home, tmp_path
):
    state = index.add(manager.user, mapping.project, list(mapping.datasets.values()), after=0)
    run_jobs()
    for harm in (flip, Path.unlink):
        assert_refused(next(state.folder.glob("people/*/ledger/person.npy")), harm, home, tmp_path)
    for path in (state.folder / "people/words.arrow", *state.folder.glob("people/*/order.npy")):
        flip(path)
    assert not save(tmp_path / "backup.zip").damaged


def assert_refused(path, harm, home, out):
    whole = path.read_bytes()
    harm(path)
    with pytest.raises(InputError, match=rf"damaged or missing: {re.escape(str(path.relative_to(home)))}\. "):
        save(out / "backup.zip")
    assert not list(out.iterdir())
    path.write_bytes(whole)


def test_each_damaged_or_missing_file_is_named_and_no_backup_is_made(stored, run, home, tmp_path):
    for path, harm in [*zip(stored, cycle(HARMS)), *((path, Path.unlink) for path in stored)]:
        assert_refused(path, harm, home, tmp_path)
    assert_refused(run.folder / "store/a.arrow", Path.unlink, home, tmp_path)
    assert not save(tmp_path / "backup.zip").damaged


def test_files_without_seals_are_checked_as_far_as_they_can_be(stored, home, tmp_path):
    unseal(home)
    for path in stored:
        assert_refused(path, zero if path.suffix == ".csv" else cut, home, tmp_path)
    assert_refused(stored[-1], flip, home, tmp_path)
    assert not save(tmp_path / "backup.zip").damaged


def test_what_pages_make_again_does_not_stop_a_backup(mapping, tmp_path):
    zero(mapping.dataset_a.folder / "first-rows.arrow")
    assert not save(tmp_path / "backup.zip").damaged


def test_the_rest_can_be_saved_and_the_damage_is_still_known_after_a_restore(demo_data, tmp_path):
    copy_home(demo_data.home, home := tmp_path / "home")
    flip(home / (name := "projects/1/runs/1/store/score.npy"))
    done = command(home, "backup", backup := tmp_path / "backup.zip", "--despite-damage")
    assert done.returncode == 0 and f"Damaged or missing: {name}" in done.stdout
    with ZipFile(backup) as archive:
        assert archive.read(name) == (home / name).read_bytes()
    assert name in command(tmp_path / "restored", "restore", backup).stdout
    refused = command(tmp_path / "restored", "backup", tmp_path / "second.zip")
    assert refused.returncode == 2 and name in refused.stderr
