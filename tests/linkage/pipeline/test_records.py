"""Records that break linkage tools, each with the right result."""

import numpy as np
import pytest

from linkage.pipeline.decide.links import decide
from linkage.pipeline.errors import InputError
from linkage.pipeline.guess.mapping import guess_spec
from linkage.pipeline.read import open_table
from linkage.pipeline.run import link, preview
from linkage.pipeline.shared.results import Reason, Zone
from linkage.pipeline.spec import Method
from tests.linkage.pipeline.linked import (
    HEADER,
    among_others,
    dubious,
    link_rows,
    links,
    people,
    read_rows,
    write_rows,
)

PERSON = ("VALDIRENE QUEIROZ TAVARES", "IOLANDA BRAGA QUEIROZ", "1984-03-07", "F", "2927408")
MOTHER = 1


def changed(**values):
    return tuple(values.get(name, value) for name, value in zip(HEADER[1:], PERSON, strict=True))


def zone_of(run, row_b=0):
    decisions = decide(run, run.cutoffs)
    return decisions.zone[decisions.row_b == row_b].max(initial=Zone.NON_MATCH)


@pytest.mark.parametrize("blank", ["", "IGNORADO", "Não informado", "NULL"])
def test_an_unknown_mother_is_no_agreement_and_no_block(tmp_path, blank):
    a, b = [("x", *changed(mother_name=blank))], [("y", *changed(mother_name=blank))]
    run = among_others(tmp_path, a, b)
    assert run.candidates.similarity[run.candidates.find(0, 0), MOTHER] == -1
    blocked = among_others(tmp_path, a, b, blocking=("mother_name.given",), rescue=0)
    assert blocked.candidates.find(0, 0) == -1


@pytest.mark.parametrize("method", list(Method))
def test_two_empty_records_are_no_pair(tmp_path, method):
    run = among_others(tmp_path, [("x", *[""] * 5)], [("y", *[""] * 5)], method=method)
    assert len(run.candidates.of(0)) == 0


@pytest.mark.parametrize("field", HEADER[1:])
def test_a_missing_field_shows_as_missing_and_hides_no_pair(tmp_path, field):
    others_a, others_b, _ = people(12_000, 3_000)  # large enough to be blocked
    run = link_rows(tmp_path, [("x", *PERSON), *others_a], [("y", *changed(**{field: ""})), *others_b])
    assert len(run.spec.blocking) > 1
    pair = run.candidates.find(0, 0)
    assert pair >= 0
    assert run.candidates.similarity[pair].tolist() == [
        -1 if name == field else 10_000 for name in HEADER[1:]
    ]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("MARIA CLARA", "MARIA LAURA"),
        ("MARIA CLARA QUEIROZ TAVARES", "MARIA LAURA QUEIROZ TAVARES"),
        ("ANA BEATRIZ", "ANA CAROLINA"),
        ("FRANCISCO QUEIROZ TAVARES", "FRANCISCA QUEIROZ TAVARES"),
        ("ALESSANDRINO TAVARES", "ALESSANDRINA TAVARES"),
        ("JOSE SILVA", "JOSE SILVA FILHO"),
        ("JOSE QUEIROZ TAVARES NETO", "JOSE QUEIROZ TAVARES JR"),
    ],
)
def test_twins_and_namesakes_are_never_matches(tmp_path, one, other):
    run = among_others(tmp_path, [("x", *changed(name=one))], [("y", *changed(name=other))])
    assert zone_of(run) != Zone.MATCH
    assert run.candidates.reason[run.candidates.find(0, 0)] == Reason.RELATIVE


@pytest.mark.parametrize(
    "slip",
    [
        {"name": "TAVARES QUEIROZ VALDIRENE"},
        {"name": "Queiroz Tavares, Valdirene"},
        {"name": "VALDIRENE QUEIROZTAVARES"},
        {"birth_date": "1984-07-03"},
        {"municipality": "292740"},
    ],
)
def test_swaps_and_slips_are_found(tmp_path, slip):
    assert ("x", "y") in links(among_others(tmp_path, [("x", *PERSON)], [("y", *changed(**slip))]))


def test_swapped_name_columns_are_found(tmp_path):
    def split(rows):
        return [(row[0], row[1].split(" ")[0], row[1].split(" ")[-1], row[3]) for row in rows]

    a, b, _ = people()
    a, b = (
        [("x", "IOLANDA", "TAVARES", "1984-03-07"), *split(a)],
        [("y", "TAVARES", "IOLANDA", "1984-03-07"), *split(b)],
    )
    run = link_rows(tmp_path, a, b, header=["id", "first_name", "last_name", "dob"])
    assert ("x", "y") in links(run)
    assert run.candidates.score[run.candidates.find(0, 0)] == 10_000


def test_a_newborn_is_linked_by_its_mother(tmp_path):
    newborn = ("y", *changed(name="RN de Iolanda Braga Queiroz", mother_name=""))
    run = among_others(tmp_path, [("x", *PERSON)], [newborn])
    assert run.candidates.similarity[run.candidates.find(0, 0), :2].tolist() == [-1, 10_000]


@pytest.mark.parametrize(
    "name", ["Иван Петров", "王伟", "محمد علي", "Ἀλέξανδρος Παππᾶς", "김민준", "प्रिया शर्मा"]
)
def test_names_in_any_script_link(tmp_path, name):
    run = among_others(tmp_path, [("x", *changed(name=name))], [("y", *changed(name=name))])
    assert run.candidates.similarity[run.candidates.find(0, 0), 0] == 10_000
    assert zone_of(run) == Zone.MATCH


def test_other_layouts_and_codes_give_the_same_links(tmp_path):
    a, b, _ = people()
    clean = link_rows(tmp_path / "clean", a, b)
    sexes = {"M": "1", "F": "3", "": "9"}
    recoded = [
        (key, name.lower(), mother, "".join(born.split("-")[::-1]).lstrip("0"), sexes[sex], town[:6])
        for key, name, mother, born, sex, town in b
    ]
    other = link_rows(tmp_path / "recoded", a, recoded)
    assert read_rows(other.folder / "links.csv") == read_rows(clean.folder / "links.csv")


def test_a_filler_date_is_missing_but_a_frequent_patient_s_is_not(tmp_path):
    a, b, _ = people()
    a, b = (
        [(*r[:3], "1970-01-01", *r[4:]) if i % 20 == 0 else r for i, r in enumerate(rows)] for rows in (a, b)
    )
    visits = [(f"y{number}", *PERSON) for number in range(40)]
    run = link_rows(tmp_path, [("x", *PERSON), *a], [*visits, *b])
    born = np.array(run.records("b", run.candidates.row_b)["birth_date"])
    assert set(run.candidates.similarity[born == "1970-01-01", 2]) == {-1}
    assert run.candidates.similarity[run.candidates.find(0, 0), 2] == 10_000
    assert {("x", visit[0]) for visit in visits} <= links(run)


def test_ids_come_back_exactly_as_given(tmp_path):
    ids, rows = ["007", "7", "1E5", 'a "b", c'], people()[0][:4]
    a = [(key, *row[1:]) for key, row in zip(ids, rows, strict=True)]
    b = [(key, *row[1:]) for key, row in zip(ids[::-1], rows, strict=True)]
    assert links(link_rows(tmp_path, a, b)) == set(zip(ids, ids[::-1], strict=True))


def test_rows_with_one_id_or_none_stay_apart(tmp_path):
    rows = people()[0][:30]
    twice = [("same" if number < 2 else row[0], *row[1:]) for number, row in enumerate(rows)]
    found = read_rows(link_rows(tmp_path / "twice", twice, rows, id_a="id").folder / "links.csv")
    assert [(row["id_a"], row["row_a"]) for row in found[:2]] == [("same", "0"), ("same", "1")]
    bare = [row[1:] for row in rows]
    assert ("0", "29") in links(link_rows(tmp_path / "none", bare, bare[::-1], header=HEADER[1:]))


def test_three_admissions_are_three_links_unless_one_to_one(tmp_path):
    a, b = [("x", *PERSON)], [(f"y{number}", *PERSON) for number in range(3)]
    assert len({pair for pair in links(among_others(tmp_path, a, b)) if pair[0] == "x"}) == 3
    run = among_others(tmp_path, a, b, one_to_one=True)
    assert len({pair for pair in links(run) if pair[0] == "x"}) <= 1
    assert len({pair for pair in dubious(run) if pair[0] == "x"}) == 3


def test_two_identical_candidates_give_a_stable_dubious_choice(tmp_path):
    a, b = [("x1", *PERSON), ("x2", *PERSON)], [("y", *PERSON)]
    runs = [among_others(tmp_path / name, rows, b) for name, rows in (("one", a), ("other", a[::-1]))]
    chosen = [{pair for pair in dubious(run) if pair[1] == "y"} for run in runs]
    assert chosen[0] == chosen[1] and len(chosen[0]) == 1
    assert chosen[0] <= links(runs[0])
    assert runs[0].candidates.reason[0] == Reason.RIVAL


def test_a_huge_block_is_warned_of_before_the_run(tmp_path):
    others = people()[0]
    files = [
        write_rows(tmp_path / f"{side}.csv", [*((f"{side}{n}", *PERSON) for n in range(20_000)), *others])
        for side in "xy"
    ]
    a, b = map(open_table, files)
    foreseen = preview(a, b, guess_spec(a, b))
    assert max(key.largest_block for key in foreseen.keys) >= 400_000_000
    assert "make the run slow" in foreseen.warnings[0].render()
    run = link(a, b, foreseen.spec, tmp_path / "run")
    assert len(run.candidates) <= 4 * run.count_b and len(dubious(run)) >= 20_000


@pytest.mark.parametrize("method", list(Method))
def test_one_row_five_rows_and_nothing_in_common(tmp_path, method):
    rows = people()[0]
    for size in (1, 5):
        assert links(link_rows(tmp_path, rows[:size], rows[:size], method=method)) == {
            (r[0], r[0]) for r in rows[:size]
        }
    assert links(link_rows(tmp_path, [("x", *PERSON)], rows[:5], method=method)) == set()
    assert links(link_rows(tmp_path, rows[:1], None, method=method)) == set()


def test_no_rows_is_a_plain_message_and_leaves_nothing(tmp_path):
    with pytest.raises(InputError, match=r"b\.csv has no records"):
        link_rows(tmp_path, people()[0], [])
    assert not (tmp_path / "run").exists()
