import io

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from linkage.models import Dataset, Mapping
from linkage.pipeline.spec import Field, from_toml, to_toml
from linkage.services import datasets, mappings
from pareia.cli import main

A = "id,nome,nascimento,alcunha\n1,<script>alert(1)</script>,1990-01-31,Zé\n2,Rui Costa,1975-06-15,Ru\n"
B = "case,first,last,dob\n7,Inês,da Lima,01/02/1990\n8,Rui,Costa,06/05/1975\n"


@pytest.fixture
def add(manager, project, run_jobs):
    def file(content, name="file.csv"):
        content = content.encode() if isinstance(content, str) else content
        dataset = datasets.receive(manager.user, project, name, io.BytesIO(content).read, len(content))
        run_jobs()
        return Dataset.objects.get(pk=dataset.pk)

    return file


@pytest.fixture
def start(manager, project):
    def begin(a, b=None):
        address = reverse("linkage:new_mapping", args=[project.pk])
        return manager.post(address, {"a": a.pk, "b": b.pk if b else ""}, follow=True)

    return begin


def send(client, page, **changes):
    """Post the mapping form as the page shows it, with these changes."""
    data = dict(page.context["form"].data.lists()) | {k.replace("__", "-"): v for k, v in changes.items()}
    return client.post(page.context["mapping"].get_absolute_url(), data)


def test_the_guess_is_shown_beside_values_that_stay_text(add, start):
    page = start(add(A), add(B))
    assert [(f.a, f.b) for f in Mapping.objects.get().asked.fields] == [
        (("nome",), ("first", "last")),
        (("nascimento",), ("dob",)),
    ]
    assert "→ INES LIMA" in page.text
    assert "&lt;script&gt;alert" in page.text
    assert "<script>alert" not in page.text


def test_dates_that_read_two_ways_must_be_settled_before_going_on(manager, add, start):
    page = start(add(A), add(B))
    assert "Say how the dates of column dob" in send(manager, page, confirm="run").text
    assert Mapping.objects.get().confirmed is None
    answer = send(manager, page, confirm="run", f1__layout_b="mdy", f0__weight="2.5")
    mapping = Mapping.objects.get()
    assert answer.url == reverse("linkage:new_run", args=[mapping.pk])
    assert (mapping.asked.fields[0].weight, mapping.asked.fields[1].layout_b) == (2.5, "mdy")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"f0__a": "absent"}, "Correct the settings"),
        ({"f0__weight": "-1"}, "Correct the settings"),
        ({"f0__kind": "nonsense"}, "Correct the settings"),
        ({"f0__b": ""}, "needs a column in each file"),
        ({"f0__name": "birth_date"}, "a name of its own"),
        ({"rows": []}, "at least one field"),
    ],
)
def test_a_faulty_mapping_is_explained(manager, add, start, changes, cause):
    assert cause in send(manager, start(add(A), add(A)), confirm="run", **changes).text
    assert Mapping.objects.get().confirmed is None


def test_files_with_no_known_header_are_mapped_by_hand(manager, add, start):
    page = start(add("x,y\n1,Ana\n"), add("v,w\n1,Eva\n"))
    send(manager, page, confirm="run", rows="f0", f0__kind="given_name", f0__a="y", f0__b="w")
    assert Mapping.objects.get().asked.fields == (Field("y", "given_name", ("y",), ("w",)),)


def test_one_file_is_mapped_for_deduplication(manager, add, start):
    send(manager, start(add(A)), confirm="run")
    spec = Mapping.objects.get().asked
    assert (spec.dedupe, spec.id_b, spec.fields[0].b) == (True, "id", ("nome",))


def test_next_months_files_reuse_the_mapping_but_not_the_date_answer(manager, add, start):
    send(manager, start(add(A), add(B)), confirm="run", f0__weight="3", f1__layout_b="mdy")
    page = start(add(A), add(B))
    name, born = page.context["mapping"].asked.fields
    assert (name.weight, born.layout_b) == (3, None)
    assert "its mapping is filled in" in page.text


def test_a_mapping_travels_as_a_spec_file(manager, add, start, mapping):
    text = manager.get(reverse("linkage:download_mapping", args=[mapping.pk])).text
    assert from_toml(text) == mapping.asked
    page = start(add(A), add(B))
    assert "has no column named name" in send(manager, page, start_from="file", spec=io.StringIO(text)).text
    own = to_toml(page.context["mapping"].asked).replace('"birth_date"', '"born"')
    assert 'value="born"' in send(manager, page, start_from="file", spec=io.StringIO(own)).text


def test_another_projects_file_cannot_be_mapped(add, start):
    ours, theirs = add(A), add(B)
    Dataset.objects.filter(pk=theirs.pk).update(project=type(ours.project).objects.create(name="Other"))
    assert "no longer in the project" in start(ours, theirs).text
    assert not Mapping.objects.exists()


def test_encoded_files_link_with_the_pages_spec_and_key(manager, project, add, start, sample_files, tmp_path):
    address = reverse("linkage:encoding", args=[project.pk])
    form = manager.get(address).context["form"]
    (tmp_path / "spec").write_bytes(manager.post(address, {f.name: f.initial for f in form}).content)

    def encoded(name, key):
        (tmp_path / "key").write_bytes(key)
        options = {"--spec": tmp_path / "spec", "--key-file": tmp_path / "key", "--out": tmp_path / "out"}
        assert main(["encode", str(sample_files / name), *(str(w) for o in options.items() for w in o)]) == 0
        return add((tmp_path / "out").read_bytes())

    key, other_key = (manager.post(address, {"key": "1"}).content for _ in range(2))
    a = encoded("a.csv", key)
    assert (a.encoded, a.rows) == (True, 2000)
    assert "encoded with different keys" in start(a, encoded("b.csv", other_key)).text
    assert "is encoded and the other is not" in start(a, add(B)).text
    page = start(a, encoded("b.csv", key))
    assert page.redirect_chain[-1][0] == reverse("linkage:new_run", args=[Mapping.objects.get().pk])
    kept = [path.read_bytes() for path in project.folder.rglob("*") if path.is_file()]
    assert key.strip() not in b"".join(kept) + str(list(project.audit_entries.values())).encode()


def test_clkhash_files_need_no_mapping(add, start):
    a, b = add('{"clks": ["/wAA/wAA/wA=", "AP8AAP8AAP8="]}'), add('{"clks": ["AP8AAP8AAP8="]}')
    assert (a.encoded, a.rows) == (True, 2)
    assert start(a, b).resolver_match.url_name == "new_run"


def test_upload_and_live_preview_in_a_browser(page_of, manager, project, run_jobs, axe):
    page = page_of(manager)
    page.goto(project.get_absolute_url())
    files = [
        {"name": n, "mimeType": "text/csv", "buffer": t.encode()} for n, t in (("a.csv", A), ("b.csv", B))
    ]
    page.set_input_files("#upload input[type=file]", files)
    expect(page.locator("#files tbody tr")).to_have_count(2)
    run_jobs()
    expect(page.locator("#file-b option")).to_have_count(3)
    page.goto(mappings.start(manager.user, *Dataset.objects.all())[0].get_absolute_url())
    expect(page.locator("#f1-b")).to_contain_text("How are these dates laid out?")
    assert axe(page) == []

    page.select_option("[name=f1-layout_b]", "mdy")
    expect(page.locator("#f1-b")).to_contain_text("→ 1990-01-02")
    page.select_option("#f0-a select.join", "alcunha")
    expect(page.locator("#f0-a")).to_contain_text("Rui Costa Ru")
    page.get_by_role("button", name="Add a field").click()
    page.select_option("#f2-a select", "alcunha")
    expect(page.locator("#f2-a")).to_contain_text("→ ZE")
    page.select_option("#f2-b select", "first")
    page.locator("[data-field=f0]").get_by_role("button", name="Remove").click()
    expect(page.locator("[data-field]")).to_have_count(2)
    page.get_by_role("button", name="Confirm and continue").click()
    page.wait_for_url("**" + reverse("linkage:new_run", args=[Mapping.objects.get().pk]))
    born, nickname = Mapping.objects.get().asked.fields
    assert (born.layout_b, nickname.a, nickname.b) == ("mdy", ("alcunha",), ("first",))
