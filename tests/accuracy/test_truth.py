import gzip

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from accuracy.models import Truth
from linkage.models import Project
from tests.review.people import links


@pytest.fixture
def with_truth(manager, truth_file):
    return manager.act(
        "add_truth", file=SimpleUploadedFile("../verdade é.csv.gz", gzip.compress(truth_file.read_bytes()))
    )


def test_a_truth_file_gives_exact_figures_and_changes_no_link(manager, run, truth, truth_file):
    before = links(run)
    found = manager.act("add_truth", file=SimpleUploadedFile("t.csv", truth_file.read_bytes())).context[
        "found"
    ]
    assert links(run) == before
    assert set(found["sensitivity"].values()) == {len(before & truth) / len(truth)}
    assert not manager.page(sample="").context["found"]["exact"]


@pytest.mark.parametrize(
    ("content", "cause"), [(b"a,b\n1,2\n", "needs a column named id_a"), (b"id_a,id_b\nx,y\n", "not swapped")]
)
def test_a_bad_truth_file_is_refused_and_not_kept(manager, run, content, cause):
    assert cause in manager.act("add_truth", file=SimpleUploadedFile("t.csv", content)).text
    assert not Truth.objects.exists() and not list((run.project.folder / "truth").iterdir())


def test_removing_the_truth_deletes_its_file(manager, with_truth, django_capture_on_commit_callbacks):
    file = Truth.objects.get().file
    assert with_truth.context["found"]["exact"] and file.exists()
    with django_capture_on_commit_callbacks(execute=True):
        manager.post("remove_truth")
    assert not file.exists() and not manager.found()["exact"]


def test_two_runs_of_the_same_files_are_compared_on_one_truth(manager, run, finish_run, with_truth, truth):
    other = finish_run(method="full")
    other.dataset_a, other.dataset_b = run.dataset_a, run.dataset_b
    other.save()
    page = manager.page("compare", other=other.pk).context
    ours, theirs = links(run), links(other)
    assert page["overlap"] == {"shared": len(ours & theirs), "only": [len(ours - theirs), len(theirs - ours)]}
    assert [one.figure["estimate"] for one in page["figures"][0]] == [
        len(each & truth) / len(truth) for each in (ours, theirs)
    ]


def test_a_run_of_another_project_cannot_be_compared(manager, finish_run):
    foreign = finish_run(Project.objects.create(name="Other"))
    assert [manager.get("compare", other=other).status_code for other in (foreign.pk, "x")] == [404, 404]
