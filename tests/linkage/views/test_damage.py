"""Pages and jobs name a damaged file, and never show what it would give."""

import io
import re
import shutil

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from linkage.models import Dataset, Run
from linkage.pipeline.shared import durable
from linkage.services import datasets, exports, outcome, quality, runs
from review.desk import context
from review.queue import arrangements
from review.verdicts.places import queue_of
from tests.accuracy.visitor import Visitor
from tests.damage import HARMS, cut, flip, zero_the_end


def assert_named(response, name):
    assert response.status_code == 409
    assert re.search(rf"\bprojects/\d+/\S*{re.escape(name)}\)? is damaged", response.text), response.text


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("name", ["summary.json", "store/score.npy", "store/b.arrow"])
def test_a_run_that_is_open_is_damaged_and_then_put_back(run, manager, sample_run, home, name, harm):
    address = f"/runs/{run.pk}/links.csv"
    links = manager.get(address).getvalue()
    harm(run.folder / name)
    assert_named(response := manager.get(address), name)
    assert str(home) not in response.text
    shutil.copy(sample_run.folder / name, run.folder / name)
    assert manager.get(address).getvalue() == links


@pytest.mark.parametrize(
    "page", ["", "review/", "pairs/", "labels/", "team/", "exports/", "accuracy/", "report/"]
)
def test_no_page_of_a_damaged_run_crashes(run, manager, run_jobs, page):
    cut(run.folder / "store/row_a.npy")
    for _ in range(2):
        assert manager.get(f"/runs/{run.pk}/{page}").status_code in (200, 409)
        run_jobs()


def test_a_run_whose_folder_is_gone(run, manager):
    shutil.rmtree(run.folder)
    assert_named(manager.get(run.get_absolute_url()), "summary.json")


def test_the_figures_say_why_they_cannot_be_worked_out(run, manager, run_jobs):
    boss = Visitor(manager, run, run_jobs)
    boss.draw()
    flip(run.folder / "store/probability.npy")
    assert "probability.npy is damaged" in boss.draw().text


def test_pages_do_not_hash_a_run_again(run, manager, monkeypatch):
    assert manager.get(f"/runs/{run.pk}/links.csv").status_code == 200
    monkeypatch.delattr(durable, "blocks_of")
    assert manager.get(f"/runs/{run.pk}/links.csv").status_code == 200


def test_retrained_probabilities(run, manager):
    outcome.set_cutoffs(run, run.cutoffs, outcome.stored(run).candidates.probability)
    zero_the_end(run.folder / run.probability_file)
    assert_named(manager.get(run.get_absolute_url()), run.probability_file)


def test_a_truth_file(run, manager, run_jobs, sample_files):
    boss, truth = Visitor(manager, run, run_jobs), (sample_files / "truth.csv").read_bytes()
    assert boss.act("add_truth", file=SimpleUploadedFile("t.csv", truth)).context["found"]["exact"]
    [stored] = run.project.folder.glob("truth/*/t.csv")
    stored.write_bytes(b"".join(truth.splitlines(True)[:100]))
    assert "t.csv is damaged" in boss.draw().text


def test_an_export(run, manager, run_jobs):
    manager.post(f"/runs/{run.pk}/exports/", {"contents": "linked", "format": "csv"})
    run_jobs()
    export = run.exports.get()
    with exports.hand_out(manager.user, export) as file:
        assert file.read()
    cut(export.file)
    assert_named(manager.get(f"/exports/{export.pk}/download/"), export.file.name)


@pytest.mark.parametrize("harm", HARMS)
def test_a_damaged_upload_stops_a_run_until_the_file_is_added_again(mapping, manager, run_jobs, harm):
    content = mapping.dataset_a.file.read_bytes()
    harm(mapping.dataset_a.file)
    run = runs.start(manager.user, mapping, mapping.asked)
    run_jobs()
    assert re.search(r"a\.csv \(projects/\S+\) is damaged", manager.get(run.get_absolute_url()).text)
    datasets.receive(manager.user, mapping.project, "again.csv", io.BytesIO(content).read, len(content))
    run_jobs()
    runs.resume(manager.user, Run.objects.get())
    run_jobs()
    assert Run.objects.get().done


def test_an_upload_damaged_before_it_is_checked_is_refused(project, manager, run_jobs):
    content = b"id,name\n" + b"1,ANA\n" * 100
    dataset = datasets.receive(manager.user, project, "a.csv", io.BytesIO(content).read, len(content))
    dataset.file.write_bytes(content[:-60])
    run_jobs()
    assert not Dataset.objects.get().ready and "is damaged" in manager.get(project.get_absolute_url()).text


def test_a_run_hashes_each_upload_once(mapping, manager, run_jobs, monkeypatch):
    passes, sha256 = [], durable.sha256
    monkeypatch.setattr(durable, "sha256", lambda blocks: passes.append(1) or sha256(blocks))
    runs.start(manager.user, mapping, mapping.asked)
    run_jobs()
    assert Run.objects.get().done and len(passes) == 2


def test_first_rows_and_profiles_are_made_again(mapping, manager, run_jobs):
    quality.order(manager.user, mapping)
    run_jobs()
    head, profiles = datasets.first_rows(mapping.dataset_a).head(2000), quality.profiles(mapping)
    for path in mapping.dataset_a.folder.glob("[!.]*"):
        flip(path)
    assert manager.get(f"/mappings/{mapping.pk}/quality/").status_code == 200
    run_jobs()
    assert datasets.first_rows(mapping.dataset_a).head(2000) == head and quality.profiles(mapping) == profiles


def test_context_columns_are_copied_again(run, manager, run_jobs):
    arrangements.choose_context(manager.user, queue_of(run), [], ["sex"])
    run_jobs()
    shown = context.values(queue_of(run), "b", [0, 1], masked=False)
    flip(run.folder / "context-b.arrow")
    assert all(shown) and context.values(queue_of(run), "b", [0, 1], masked=False) == [[], []]
    run_jobs()
    assert context.values(queue_of(run), "b", [0, 1], masked=False) == shown


def test_a_form_that_meets_damage_names_it_too(mapping, manager):
    address = mapping.get_absolute_url()
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', manager.get(address).text)[1]
    cut(mapping.dataset_a.file), cut(mapping.dataset_a.folder / datasets.FIRST_ROWS)
    assert_named(manager.post(address, {"csrfmiddlewaretoken": token}), mapping.dataset_a.file.name)
