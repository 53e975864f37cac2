"""Which files a backup holds, also when they change while it is made."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from zipfile import ZipFile

import pytest
from django.db import connection

from linkage.pipeline.errors import InputError
from linkage.services import datasets, projects
from pareia.backups import save, tables

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def delete_project_before(monkeypatch, manager, project):
    """Another connection deletes the project just before that function is first called."""

    def delete():
        projects.delete(manager.user, project)
        connection.close()

    def arrange(module, name):
        original = getattr(module, name)

        def interrupted(*arguments):
            monkeypatch.undo()
            with ThreadPoolExecutor() as other:
                other.submit(delete).result()
            return original(*arguments)

        monkeypatch.setattr(module, name, interrupted)

    return arrange


def test_a_project_deleted_before_its_files_are_found_is_left_out_whole(
    mapping, delete_project_before, tmp_path
):
    delete_project_before(save, "_hold_files")
    save.save(tmp_path / "backup.zip")
    with ZipFile(tmp_path / "backup.zip") as archive:
        assert archive.read("tables/linkage_dataset.jsonl") == b""
        assert not [name for name in archive.namelist() if name.startswith("projects")]


def test_a_project_deleted_while_files_are_copied_is_saved_whole(
    mapping, sample_files, delete_project_before, tmp_path
):
    delete_project_before(tables, "last_ids")
    save.save(tmp_path / "backup.zip")
    assert not mapping.dataset_a.file.exists()
    with ZipFile(tmp_path / "backup.zip") as archive:
        assert len(archive.read("tables/linkage_dataset.jsonl").splitlines()) == 2
        assert archive.read(mapping.dataset_a.path) == (sample_files / "a.csv").read_bytes()


def test_drafts_and_temporary_files_are_left_out(mapping, tmp_path):
    for name in ("files/.draft", "scratch/1-1/sample", "files/whole"):
        (mapping.project.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (mapping.project.folder / name).touch()
    saved = {name.rpartition("/")[2] for name in save.save(tmp_path / "backup.zip").members}
    assert saved & {".draft", "sample", "whole"} == {"whole"}


def test_a_database_without_its_files_is_refused(mapping, tmp_path):
    shutil.rmtree(mapping.project.folder)
    with pytest.raises(InputError, match="none of this database's files"):
        save.save(tmp_path / "backup.zip")
    assert not list(tmp_path.iterdir())


def test_a_file_of_the_import_folder_is_named_but_not_saved(
    settings, manager, project, sample_files, run_jobs, tmp_path
):
    settings.IMPORT_FOLDER = sample_files
    datasets.pick(manager.user, project, "a.csv")
    run_jobs()
    manifest = save.save(tmp_path / "backup.zip")
    assert manifest.outside == [str(sample_files / "a.csv")]
    assert not [name for name in manifest.members if "/files/" in name]
