import random
import unicodedata

import pytest

from linkage.pipeline.spec import Field
from review.desk.comparison import Finding, compare
from review.desk.differences import align


def differing(top, bottom):
    return [(piece.top.strip(), piece.bottom.strip()) for piece in align(top, bottom) if piece.differs]


@pytest.mark.parametrize(
    ("top", "bottom", "expected"),
    [
        ("José  da Conceição", "JOSE DA CONCEICAO", []),
        (unicodedata.normalize("NFD", "JOÃO"), "JOÃO", []),
        ("FRANCISCO LIMA", "FRANCISCA LIMA", [("O", "A")]),
        ("JOSE SILVA", "JOSE SILVA FILHO", [("", "FILHO")]),
        ("ANA PEREIRA SOUZA", "ANA SOUZA", [("PEREIRA", "")]),
        ("DANIELA LIMA", "DALVA LIMA", [("DANIELA", "DALVA")]),
        ("ANA E SOUZA", "ANA ESPEDO ROCHA", [("", "SPEDO"), ("SOUZA", "ROCHA")]),
        ("PAULO ROCHA", "HENRIQUE ROCHA", [("PAULO", "HENRIQUE")]),
        ("1990-03-11", "1990-11-03", [("0", "1"), ("3", "1"), ("1", "0"), ("1", "3")]),
        ("王小明", "王小红", [("明", "红")]),
    ],
)
def test_only_real_differences_are_marked(top, bottom, expected):
    assert differing(top, bottom) == expected


def test_pieces_spell_both_values_and_masks_leave_no_letter():
    rng = random.Random(1)
    for _ in range(300):
        top, bottom = ("".join(rng.choices("AaÃßİ1- ", k=rng.choice([0, 4, 12, 300]))) for _ in "ab")
        pieces = align(top, bottom)
        assert "".join(piece.top for piece in pieces).split() == top.split()
        assert "".join(piece.bottom for piece in pieces).split() == bottom.split()
        assert set("".join(piece.masked().top + piece.masked().bottom for piece in pieces)) <= set("•× ")


def field(kind, **layouts):
    return Field("field", kind, ("field",), ("field",), **layouts)


def test_dates_in_two_layouts_are_lined_up_and_kept_as_typed():
    date = field("date", layout_a="ymd", layout_b="dmy")
    compared = compare(date, "", ("15041999", "1999-04-14"), 8000, masked=False)
    assert compared.top() == "1999-04-1<mark>5</mark>"
    assert compared.typed == ("15041999", "1999-04-14")


def test_codes_agree_when_the_engine_says_so():
    assert compare(field("sex"), "", ("1", "M"), 10_000, masked=False).finding == Finding.SAME


def test_a_suffix_that_the_engine_sets_aside_is_still_a_difference():
    compared = compare(field("full_name"), "", ("JOSE SA", "JOSE SA FILHO"), 10_000, masked=False)
    assert compared.finding == Finding.SIMILAR


@pytest.mark.parametrize(
    ("other", "dice", "expected"),
    [("MANOEL ROCHA FERREIRA", 8500, Finding.DIFFERENT), ("JAQELINE R", 5000, Finding.SIMILAR)],
)
def test_a_name_is_similar_when_words_are_dropped_or_misspelt_but_not_replaced(other, dice, expected):
    values = (other, "JAQUELINE ROCHA FERREIRA")
    assert compare(field("full_name"), "", values, dice, masked=False).finding == expected


def test_a_masked_category_does_not_tell_its_length():
    female, male = (compare(field("sex"), "", (v, v), 10_000, True) for v in ("FEMININO", "MASCULINO"))
    assert female == male


@pytest.mark.parametrize(
    ("kind", "values", "expected"),
    [
        ("address", ("12 MAIN ST", "12 Main Street"), Finding.SAME),
        ("postcode", ("06137-1234", "06137"), Finding.SAME),
        ("phone", ("(71) 9988-7766", "99887766"), Finding.SAME),
        ("middle_name", ("S", ""), Finding.MISSING),
    ],
)
def test_a_value_written_another_way_is_the_same_and_a_blank_is_missing(kind, values, expected):
    assert compare(field(kind), "", values, 10_000, masked=False).finding == expected


def test_an_age_is_shown_with_its_date():
    compared = compare(
        Field("age", "age", ("dob",), ("age", "on")), "", ("40 09032021", "19/01/1981"), 10_000, False
    )
    assert (compared.pieces[0].top, compared.bottom()) == ("40 (2021-03-09)", "1981-01-19")
