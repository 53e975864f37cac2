import io
from dataclasses import replace

import pytest
from django.urls import reverse

from linkage.models import Dataset
from linkage.pipeline.spec import Field, to_toml
from linkage.services import datasets, mappings, quality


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


def shown_on(client, mapping):
    return form_on(client.get(mapping.get_absolute_url()))


def form_on(page):
    return dict(page.context["form"].data.lists()) | {"seen": page.context["seen"]}


def declared(project):
    return {field.a: field.missing for field in project.mappings.get().asked.fields if field.missing}


def test_a_mapping_opened_before_a_declaration_is_refused_and_shows_it(manager, project, address):
    mapping = project.mappings.get()
    old_tab = shown_on(manager, mapping) | {"f0-weight": "3"}
    quality.declare(manager.user, mapping, "name", "TESTE", True)
    refused = manager.post(mapping.get_absolute_url(), old_tab | {"confirm": "run"})
    assert "nothing was saved" in refused.text and '<span class="badge">TESTE<' in refused.text
    assert project.mappings.get().asked.fields[0].weight is None

    again = form_on(refused) | {"confirm": "run"}
    assert manager.post(mapping.get_absolute_url(), again).status_code == 302
    assert project.mappings.get().asked.fields[0].weight == 3
    assert declared(project) == {("name",): ("TESTE",)}


def test_a_value_taken_back_in_another_tab_does_not_return(manager, project, address):
    mapping = project.mappings.get()
    quality.declare(manager.user, mapping, "name", "TESTE", True)
    old_tab = shown_on(manager, mapping)
    quality.declare(manager.user, mapping, "name", "TESTE", False)
    refused = manager.post(mapping.get_absolute_url(), old_tab | {"confirm": "run"})
    assert manager.post(mapping.get_absolute_url(), form_on(refused) | {"confirm": "run"}).status_code == 302
    assert declared(project) == {}


@pytest.mark.parametrize("start", ["guess", "file"])
def test_starting_the_mapping_again_keeps_what_was_declared(manager, project, address, start):
    mapping = project.mappings.get()
    guess = mapping.asked
    renamed = replace(guess.fields[0], name="called", missing=("TESTE",))
    unguessed = Field("name", "code", ("id",), ("id",), missing=("X1",))
    mappings.confirm(manager.user, mapping, replace(guess, fields=(renamed, unguessed)))
    asked = {"start_from": start, "spec": io.StringIO(to_toml(guess))}
    page = manager.post(mapping.get_absolute_url(), shown_on(manager, mapping) | asked)
    assert '<span class="badge">TESTE<' in page.text and '<span class="badge">X1<' in page.text
    assert manager.post(mapping.get_absolute_url(), form_on(page) | {"confirm": "run"}).status_code == 302
    assert declared(project) == {("name",): ("TESTE",), ("id",): ("X1",)}
    assert len(project.mappings.get().asked.fields) == len(guess.fields) + 1


def test_a_loaded_specs_own_missing_values_are_added(manager, project, address):
    mapping = project.mappings.get()
    theirs = replace(mapping.asked, fields=(replace(mapping.asked.fields[0], missing=("NINGUEM",)),))
    quality.declare(manager.user, mapping, "name", "TESTE", True)
    asked = {"start_from": "file", "spec": io.StringIO(to_toml(theirs))}
    page = manager.post(mapping.get_absolute_url(), shown_on(manager, mapping) | asked)
    manager.post(mapping.get_absolute_url(), form_on(page) | {"confirm": "run"})
    assert declared(project) == {("name",): ("TESTE", "NINGUEM")}


def test_a_declaration_for_a_field_that_has_gone_is_explained(manager, project, address):
    declare = reverse("linkage:declare_missing", args=[project.mappings.get().pk])
    assert "has changed since" in manager.post(declare, {"field": "gone", "missing": "X"}, follow=True).text


def test_the_page_is_accessible(page_of, manager, address, run_jobs, axe):
    page = page_of(manager)
    page.goto(address)
    run_jobs()
    page.get_by_text("looks like a filler").wait_for()
    assert axe(page) == []
