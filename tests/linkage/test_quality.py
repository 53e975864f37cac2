import io

import pytest
from django.urls import reverse

from linkage import datasets, mappings
from linkage.models import Dataset


@pytest.fixture
def address(manager, project, sample_files, run_jobs):
    filler = "".join(f"x{row},ANA LIMA {row},A Mesma,1990-01-{row % 28 + 1:02},F,\n" for row in range(60))
    content = (sample_files / "a.csv").read_bytes() + filler.encode()
    datasets.receive(manager.user, project, "a.csv", io.BytesIO(content).read, len(content))
    run_jobs()
    mapping = mappings.start(manager.user, Dataset.objects.get(), None)[0]
    mappings.confirm(manager.user, mapping, mapping.asked)
    return reverse("linkage:quality", args=[mapping.pk])


def test_one_click_declares_a_filler_missing_and_another_undoes_it(manager, project, address, run_jobs):
    def mothers():
        assert manager.get(address).context["job"].active
        run_jobs()
        return manager.get(address).context["fields"][1]["sides"][0]

    before = mothers()
    assert [count["value"] for count in before["suspects"]] == ["A MESMA"]
    declare = reverse("linkage:declare_missing", args=[project.mappings.get().pk])
    manager.post(declare, {"field": "mother_name", "missing": "A MESMA"})
    after = mothers()
    assert (after["suspects"], after["fillers"] - before["fillers"]) == ([], 60)
    assert project.mappings.get().asked.fields[1].missing == ("A MESMA",)
    assert "MESMA" not in str(list(project.audit_entries.values())) + str(list(project.jobs.values()))

    manager.post(declare, {"field": "mother_name", "known": "A MESMA"})
    assert manager.get(address).context["fields"][1]["sides"][0] == before


def test_confirming_the_mapping_again_keeps_declared_fillers(manager, project, address):
    mapping = project.mappings.get()
    manager.post(reverse("linkage:declare_missing", args=[mapping.pk]), {"field": "name", "missing": "TESTE"})
    shown = dict(manager.get(mapping.get_absolute_url()).context["form"].data.lists())
    assert manager.post(mapping.get_absolute_url(), shown | {"confirm": "quality"}).url == address
    assert project.mappings.get().asked.fields[0].missing == ("TESTE",)


def test_the_page_is_accessible(page_of, manager, address, run_jobs, axe):
    page = page_of(manager)
    page.goto(address)
    run_jobs()
    page.get_by_text("looks like a filler").wait_for()
    assert axe(page) == []
