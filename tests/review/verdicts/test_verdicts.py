"""The pure function from a pair's marks to its verdict."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from review.verdicts import FIRM, Said, verdict

LABELS = {"M": "match", "N": "non-match", "U": "unsure", "-": ""}
KINDS = {"a": "review", "b": "review", "c": "review", "x": "overrule", "y": "overrule", "i": "import"}


def marks(story):
    """ "aM xN": reviewer a matches, then manager x rejects. `i` imports; "?" is from a page opened before
    any vote; "'" is about a newer version of a record."""
    return [
        Said(
            vote,
            ord(word[0]),
            KINDS[word[0]],
            0 if "?" in word or word[0] == "i" else vote - 1,
            LABELS[word[1]],
            2 + ("'" in word),
        )
        for vote, word in enumerate(story.split(), 1)
    ]


@pytest.mark.parametrize(
    ("story", "wanted", "state", "label"),
    [
        ("aM", 1, "settled", "M"),
        ("aM aN", 1, "settled", "N"),
        ("aM a-", 1, "open", "-"),
        ("aM aU", 1, "conflict", "M"),
        ("aM bN", 1, "conflict", "M"),
        ("aM bN aN", 1, "settled", "N"),
        ("aU", 1, "disputed", "U"),
        ("aM", 2, "open", "-"),
        ("aM b-", 2, "disputed", "U"),
        ("aN b-", 2, "open", "-"),
        ("aM bM aN", 2, "conflict", "M"),
        ("aM bN xN", 2, "settled", "N"),
        ("aM xN", 1, "settled", "N"),
        ("aM xN?", 1, "conflict", "M"),
        ("aM xN? yM", 1, "settled", "M"),
        ("xM xN?", 1, "settled", "N"),
        ("aM xM yN?", 1, "conflict", "M"),
        ("xN aM", 1, "conflict", "N"),
        ("xN aU", 1, "settled", "N"),
        ("xN aM aN", 1, "settled", "N"),
        ("aU xU", 1, "settled", "U"),
        ("aU xU bM", 1, "settled", "M"),
        ("aU x-", 1, "open", "-"),
        ("aU xM iU", 1, "settled", "M"),
        ("aU iN", 1, "settled", "N"),
        ("aM iN", 1, "conflict", "M"),
        ("iM iN", 1, "conflict", "M"),
        ("aM iN xN", 1, "settled", "N"),
        ("aM bN'", 1, "settled", "N"),
        ("aM bM cN'", 2, "settled", "M"),
        ("xM aN'", 1, "conflict", "M"),
    ],
)
def test_what_stands(story, wanted, state, label):
    found = verdict(marks(story), wanted)
    assert (found.state, found.label) == (state, LABELS[label])


words = st.tuples(st.sampled_from("abcxyi"), st.sampled_from("MNU-"), st.sampled_from(["", "?", "'"])).map(
    "".join
)
stories = st.lists(words, max_size=8).map(" ".join)


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(stories, words, st.integers(1, 3))
def test_a_firm_label_yields_only_to_a_knowing_firm_answer_of_enough_authority(story, word, wanted):
    before, after = verdict(marks(story), wanted), verdict(marks(f"{story} {word}"), wanted)
    harmless = word[1] == "U" or word[0] == "i" or (before.ruled and word[0] in "abc")
    if before.label in FIRM and harmless:
        assert after.label == before.label
    if word[0] in "xy" and word[1] in "MN" and "?" not in word:
        assert (after.state, after.label, after.ruled) == ("settled", LABELS[word[1]], True)
