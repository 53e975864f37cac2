"""Verdicts follow records into a newer version of their file."""

import random

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from linkage.models import Dataset
from linkage.services import datasets, mappings
from review.queue.progress import progress_of
from review.templatetags.review import inherited_by
from review.verdicts import labels, rulings, transfer
from review.verdicts.places import queue_of
from review.verdicts.rulings import Ruling
from tests.ballots import read_card
from tests.damage import zero_the_end
from tests.review.people import Person, conflicts, links, outcomes
from tests.review.study import as_csv, label_file, linked_ids

STRANGER = {"name": "HERÁCLITO XIMENES", "mother_name": "URSULINA XIMENES", "birth_date": "1961-07-22"}


@pytest.fixture
def reviewed(study, small_files, reviewer):
    """Both files, their run, and six pairs that a reviewer has matched."""
    a, b = (study.add(f"{side}.csv", rows) for side, rows in zip("ab", small_files, strict=True))
    ana = Person(reviewer.user, run := study.link(a, b))
    for _ in range(6):
        ana.vote(ana.hand()[0], "match")
    ana.post("release")
    return a, b, run, sorted(outcomes(run))


def by_people(client, run):
    return {ids for ids, link in linked_ids(client, run).items() if link["decided_by"] == "reviewer"}


def test_added_shuffled_and_widened_files_keep_every_verdict(study, small_files, reviewed, manager):
    a, b, run, _ = reviewed
    newer = []
    for rows, earlier in zip(small_files, (a, b), strict=True):
        rows = [{"note": "x"} | row for row in [rows[0] | STRANGER | {"id": "new"}, *rows]]
        random.Random(1).shuffle(rows)
        newer.append(study.add("extract.csv", rows, replaces=earlier))
    rerun = study.link(*newer)
    assert len(by_people(manager, rerun)) == 6 and by_people(manager, rerun) == by_people(manager, run)
    assert inherited_by(rerun) == {"kept": 6, "changed": 0, "lapsed": 0}
    assert "Verdicts kept from earlier runs: 6." in manager.get(rerun.get_absolute_url()).text

    later = Person(manager.user, rerun)
    later.vote(later.hand()[0], "match")
    assert len(by_people(manager, run)) == 7 and by_people(manager, rerun) == by_people(manager, run)


def test_a_linked_file_that_comes_again_under_its_name_or_as_a_copy_is_the_same_source(
    study, small_files, reviewed
):
    a, b, _, _ = reviewed
    copy, newer = study.add("copy.csv", small_files[0]), study.add("b.csv", small_files[1][::-1])
    assert [(one.source, one.version) for one in (copy, newer)] == [(a.source, 1), (b.source, 2)]
    assert len(outcomes(study.link(copy, newer))) == 6
    unlinked = [study.add("data.csv", small_files[1][:count]) for count in (10, 20)]
    assert len({b.source, *(one.source for one in unlinked)}) == 3


def test_changed_records_are_flagged_and_come_first_and_gone_ones_lapse(
    study, small_files, reviewed, manager, reviewer
):
    a, b, run, pairs = reviewed
    (edited, ruled, stolen, dropped), rows = [row_b for _, row_b in pairs[:4]], list(small_files[1])
    Person(manager.user, run).overrule(pairs[1], "match")
    for row in (edited, ruled):
        rows[row] = rows[row] | {"name": rows[row]["name"] + " NETO"}
    rows[stolen] = rows[stolen] | STRANGER
    rows[dropped] = rows[dropped] | STRANGER | {"id": "another", "name": "ODÍLIA ZANZIBAR"}
    rerun = study.link(a, study.add("b2.csv", rows, replaces=b))
    assert inherited_by(rerun) == {"kept": 4, "changed": 2, "lapsed": 2}
    assert {pairs[0], pairs[1]} <= links(rerun) and not {pairs[2], pairs[3]} & links(rerun)
    assert len(outcomes(run)) == 6 and not labels.verdicts_of(run).changed.any()

    ana, boss = Person(reviewer.user, rerun), Person(manager.user, rerun).at_adjudication()
    page = boss.get("lapsed").text
    assert page.count("belongs to someone else") == page.count("has left its file") == 1
    for who, row, answer in ((ana, edited, "non-match"), (boss, ruled, "match")):
        case = who.hand()[0]
        assert read_card(who.cards[case])[0] == row and "has changed since" in who.cards[case]
        assert who.vote(case, answer)["warning"] == ""
    assert (outcomes(rerun)[pairs[0]], outcomes(rerun)[pairs[1]]) == ("non-match", "match")
    assert not progress_of(queue_of(rerun)).changed and not conflicts(rerun)


@pytest.mark.parametrize("ids", ["absent", "repeated", "renumbered"])
def test_records_are_known_without_a_usable_id(study, small_files, manager, ids):
    def written(rows):
        if ids == "absent":
            return [{name: value for name, value in row.items() if name != "id"} for row in rows]
        return [row | {"id": "same" if ids == "repeated" else f"B{at}"} for at, row in enumerate(rows)]

    rows = [small_files[1][0], *small_files[1]]  # two equal rows, told apart by their order
    a, b = study.add("a.csv", small_files[0]), study.add("b.csv", written(rows))
    boss = Person(manager.user, study.link(a, b))
    partner = {row_b: row_a for row_a, row_b in links(boss.run)}
    decided = [row for row in sorted(partner) if row > 1][:5]
    for row in decided:
        boss.overrule((partner[row], row), "non-match")
    if ids != "renumbered":
        boss.upload(
            f"id_a,id_b,label,row_b\n{small_files[0][7]['id']},{'same' if ids == 'repeated' else 1},match,1\n"
        )
    rerun = study.link(a, study.add("b.csv", written([rows[0] | STRANGER, *rows])))
    assert outcomes(rerun) == {
        (row_a, row_b + 1): label for (row_a, row_b), label in outcomes(boss.run).items()
    }
    assert len(outcomes(rerun)) == 5 + (ids != "renumbered")


def test_a_version_that_was_cut_short_loses_nothing_for_good(study, small_files, reviewed):
    a, b, run, _ = reviewed
    cut = study.add("b.csv", small_files[1][:3], replaces=b)
    whole = study.add("b.csv", small_files[1], replaces=cut)
    assert whole.version == 3 and outcomes(study.link(a, whole)) == outcomes(run)


def test_a_file_without_the_linked_columns_cannot_replace_another(study, small_files, reviewed):
    renamed = [{f"the {name}": value for name, value in row.items()} for row in small_files[1]]
    refused = study.add("other.csv", renamed, replaces=reviewed[1])
    assert not refused.ready and "cannot replace b.csv" in refused.job.problem


def test_a_file_overwritten_in_the_servers_folder_keeps_its_verdicts(
    study, small_files, manager, settings, tmp_path
):
    settings.IMPORT_FOLDER = tmp_path

    def pick(rows):
        (tmp_path / "a.csv").write_bytes(as_csv(rows))
        picked = datasets.pick(manager.user, study.project, "a.csv")
        study.wait()
        return Dataset.objects.get(pk=picked.pk)

    b = study.add("b.csv", small_files[1])
    boss = Person(manager.user, study.link(pick(small_files[0]), b))
    for _ in range(4):
        boss.vote(boss.hand()[0], "match")
    rerun = study.link(pick([small_files[0][0] | STRANGER | {"id": "new"}, *small_files[0]]), b)
    assert inherited_by(rerun) == {"kept": 4, "changed": 0, "lapsed": 0}
    assert by_people(manager, rerun) == by_people(manager, boss.run)


def test_a_deduplication_keeps_its_verdicts_when_the_rows_are_reversed(study, small_files, manager):
    first = study.add("a.csv", small_files[0])
    boss = Person(manager.user, study.link(first, None))
    copy, stranger = small_files[0][-1]["id"], small_files[0][0]["id"]
    boss.upload(f"id_a,id_b,label\n{copy},{copy[:-1]},non-match\n{copy},{stranger},match\n")
    for run in (boss.run, study.link(study.add("a.csv", small_files[0][::-1]), None)):
        found = {frozenset(ids) for ids in linked_ids(manager, run)}
        assert {copy, stranger} in found and {copy, copy[:-1]} not in found


@pytest.mark.django_db(transaction=True)
def test_a_file_is_replaced_in_the_browser(study, small_files, manager, page_of, tmp_path):
    first = study.add("events.csv", small_files[1])
    (tmp_path / "newer.csv").write_bytes(as_csv(small_files[1][1:]))
    page = page_of(manager)
    page.goto(reverse("linkage:project", args=[study.project.pk]))
    with page.expect_navigation():
        page.get_by_label("Replace events.csv").set_input_files(tmp_path / "newer.csv")
    study.wait()
    expect(page.locator("#files tbody th")).to_have_text(["events.csv Replaced", "newer.csv (version 2)"])
    assert Dataset.objects.filter(source=first.source).count() == 2


def test_renumbered_ids_take_no_verdict_to_a_sibling(study, small_files, manager):
    def numbered(rows):
        return [row | {"id": str(number)} for number, row in enumerate(rows, 1)]

    rows = sorted(small_files[0], key=lambda row: row["mother_name"])
    a, b = study.add("a.csv", numbered(rows)), study.add("b.csv", small_files[1])
    boss = Person(manager.user, run := study.link(a, b))
    for pair in (before := sorted(links(run))[:40]):
        boss.overrule(pair, "match")
    edited, _ = before[0]
    rows[edited] = rows[edited] | {"name": rows[edited]["name"] + " NETO"}
    rerun = study.link(study.add("a2.csv", numbered([rows[0] | STRANGER, *rows]), replaces=a), b)
    assert set(outcomes(rerun)) == {(row_a + 1, row_b) for row_a, row_b in before if row_a != edited}
    assert inherited_by(rerun)["changed"] == 0


def test_running_again_offers_the_newest_versions_with_the_same_settings(study, small_files, manager):
    a, b = (study.add(f"{side}.csv", rows) for side, rows in zip("ab", small_files, strict=True))
    run = study.link(a, b, one_to_one=True)
    mappings.confirm(manager.user, run.mapping, run.mapping.asked)
    newer = study.add("b2.csv", small_files[1][::-1], replaces=b)
    page = manager.get(reverse("linkage:new_run", args=[run.mapping_id]), {"like": run.pk})
    assert page.context["newest"] == {"a": a, "b": newer} and "Use the newest versions" in page.text
    mapping = mappings.start(manager.user, a, newer)[0]
    mappings.confirm(manager.user, mapping, mapping.asked)
    page = manager.get(reverse("linkage:new_run", args=[mapping.pk]))
    assert page.context["form"]["one_to_one"].value() is True and not page.context["newest"]


def test_damage_to_a_version_s_numbers_is_named(study, small_files, reviewed, manager):
    a, b, _, _ = reviewed
    rerun = study.link(a, study.add("b2.csv", small_files[1][::-1], replaces=b))
    assert manager.get(rerun.get_absolute_url()).status_code == 200
    zero_the_end(next(rerun.project.folder.glob("sources/*/rows.npy")))
    assert "rows.npy is damaged" in manager.get(reverse("linkage:links", args=[rerun.pk])).text


def test_a_conflict_shows_the_match_that_it_would_reverse(study, small_files, manager):
    run = study.link(
        *(study.add(f"{s}.csv", rows) for s, rows in zip("ab", small_files, strict=True)), one_to_one=True
    )
    (row_a, one), (_, other) = sorted(links(run))[:2]
    rulings.take_in(manager.user, run, [Ruling(row_a, one, "match"), Ruling(row_a, other, "match")])
    page = manager.get(reverse("review:conflicts", args=[run.pk])).text
    assert f"{small_files[0][row_a]['id']} × {small_files[1][one]['id']}</a>" in page


def test_an_import_that_contradicts_itself_keeps_its_non_match(study, small_files, manager, tmp_path):
    run, (x, y, z) = (
        study.link(study.add("a.csv", small_files[0]), None),
        (r["id"] for r in small_files[0][:3]),
    )
    (tmp_path / "l.csv").write_text(label_file({(x, y): "match", (y, z): "match", (x, z): "non-match"}))
    assert transfer.import_labels(manager.user, run, tmp_path / "l.csv").conflicts == 1
    assert tuple(sorted((x, z))) not in linked_ids(manager, run)
