"""A person's name, whole or in pieces, and the names of their relatives."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkage.pipeline.errors import Message
from linkage.pipeline.kinds.header_words import NAME
from linkage.pipeline.kinds.kind import Aspect, Habits, Kin, Kind, Pairs, Trait, Typed
from linkage.pipeline.kinds.name.cleaning import clean_name, without_newborns
from linkage.pipeline.kinds.name.comparing import GIVEN_NAME, KINSHIP, LAST_WORD, MIDDLE_WORDS, compare_names
from linkage.pipeline.kinds.name.encoding import ABSENT, GIVEN, LAST, SUFFIX, encode_names
from linkage.pipeline.kinds.name.likeness import Likeness as L
from linkage.pipeline.shared.bloom import Slots
from linkage.pipeline.shared.frequencies import SALT, Frequencies, counts_of
from linkage.pipeline.shared.results import Array, Reason
from linkage.pipeline.shared.text import bytes_of, fold
from linkage.pipeline.spec import Field

_ALIKE = (L.EXACT, L.SPELT, L.NEAR, L.ENDING, L.FAR, L.INITIAL, L.MOVED)
_GIVEN = (*_ALIKE, L.SWAPPED)
_ALIKE_MIDDLE = (L.EXACT, L.NEAR, L.FAR, L.INITIAL, L.MOVED)
_NO_MIDDLE = (L.ONE_LACKS, L.BOTH_LACK)
_OTHER_GIVEN = (L.ENDING, L.FAR, L.MOVED, L.DIFFERENT)


def _later_words(shared_by: Kin) -> tuple[Aspect, ...]:
    return (
        Aspect((*_ALIKE, L.DIFFERENT), shared_by, _ALIKE),
        Aspect((*_ALIKE_MIDDLE, L.DIFFERENT, *_NO_MIDDLE), shared_by, _ALIKE_MIDDLE, _NO_MIDDLE),
    )


class Name(Kind):
    """A relative's."""

    is_name, lifelong, exact, coded, wide, even = True, True, False, False, True, True
    words, spelt = SUFFIX + 1, SUFFIX
    parts = ("given", "rest")  # The given name stands alone: it separates siblings.
    atoms = {"given": "gG", "second": "sStT", "last": "lLm", "initial": "g", "last_initial": "lm"}
    paper_bits, variety = 50, 200
    aspects = (Aspect((*_GIVEN, L.DIFFERENT), Kin.SIBLINGS, _GIVEN), *_later_words(Kin.SIBLINGS))

    def __init__(self, key: str, title: Message, heading: Message | None = None, **headers: str) -> None:
        self.key, self.title, self.heading, self.headers = key, title, heading, headers

    def clean(self, field: Field, values: pa.Array, habits: Habits) -> pa.Array:
        return clean_name(values, field.missing)

    def read(self, trait: Trait, typed: Typed) -> pa.Array:
        names = super().read(trait, typed)
        if self is MOTHER_NAME and (mothers := typed.notes.get("mothers")) is not None:
            return pc.if_else(pc.equal(names, ""), mothers, names)
        return names

    def encode(self, values: pa.Array, to: Slots) -> None:
        encode_names(bytes_of(values), to)

    def vocabularies(self, words: Array) -> dict[int, Array]:
        return {GIVEN: words[:, :1], LAST: words[:, 1:SUFFIX]}

    def compare(self, trait: Trait, pairs: Pairs) -> None:
        compare_names(trait, pairs, family=trait.word > 0 and pairs.traits[0].kind is OWN)


class OwnName(Name):
    """The pieces of a name, if a spec has any, else its first full name. Any other is a relative's."""

    aspects = (
        Aspect(
            (*_GIVEN, L.OTHER_SECOND, L.DIFFERENT), Kin.NAMESAKE, (*_GIVEN, L.OTHER_SECOND),
            telling=(*_OTHER_GIVEN, L.OTHER_SECOND), marks={Kin.SIBLINGS: L.OTHER_SECOND},
        ),
        *_later_words(Kin.ALL),
        Aspect((L.EXACT, L.DIFFERENT), Kin.NAMESAKE, valued=(), marks={Kin.NAMESAKE: L.DIFFERENT}),
    )  # fmt: skip

    def clean(self, field: Field, values: pa.Array, habits: Habits) -> pa.Array:
        return without_newborns(values, field.missing)[0]

    def gather(self, field: Field, fields: Sequence[Field]) -> Trait:
        own = tuple(each for piece in _PIECES for each in fields if each.kind == piece.key)
        own = own or tuple(each for each in fields if each.kind == OWN.key)[:1]
        return Trait("name", OWN, own) if field in own else Trait(field.name, OTHER_NAME, (field,))

    def parts_of(self, field: Field) -> slice:
        return (
            slice(None)
            if field.kind == OWN.key
            else slice(1)
            if field.kind == GIVEN_PIECE.key
            else slice(1, 2)
        )

    def read(self, trait: Trait, typed: Typed) -> pa.Array:
        if (field := trait.fields[0]).kind == OWN.key:
            names, typed.notes["mothers"] = without_newborns(typed.records[field.name], field.missing)
            return names

        def joined(piece: Piece, blank: str) -> pa.Array:
            own = [piece.clean(f, typed.records[f.name], {}) for f in trait.fields if f.kind == piece.key]
            text = fold(pc.binary_join_element_wise(*own, " ")) if own else pa.repeat("", len(typed.records))
            return pc.if_else(pc.equal(text, ""), blank, text)

        pieces = map(joined, _PIECES, (chr(ABSENT), "", chr(ABSENT)))
        return pc.replace_substring(pc.binary_join_element_wise(*pieces, " "), "  ", " ")

    def vocabularies(self, words: Array) -> dict[int, Array]:
        return super().vocabularies(words) | {SUFFIX: _given_and_last(words)[:, None]}

    def compare(self, trait: Trait, pairs: Pairs) -> None:
        """Another given name, second name or kinship suffix is a sign of a twin, sibling or parent."""
        super().compare(trait, pairs)
        given, last, middle = (pairs.levels[:, each] for each in (GIVEN_NAME, LAST_WORD, MIDDLE_WORDS))
        a, b = pairs.a[:, SUFFIX], pairs.b[:, SUFFIX]
        kinship = np.where(a == b, L.EXACT.value, L.DIFFERENT.value) * (((a | b) != 0) & (last != L.MISSING))
        pairs.levels[:, KINSHIP] = kinship
        # Filters cannot tell FRANCISCA from a slip in FRANCISCO.
        signs = np.isin(given, [*_OTHER_GIVEN, *[L.NEAR] * pairs.concealed]) | (kinship == L.DIFFERENT)
        second = (middle == L.FAR) | (middle == L.DIFFERENT)
        if trait.fields[0].kind == OWN.key:  # Of two words, the last may be a second given name.
            signs |= np.isin(last, [L.ENDING, L.FAR, L.DIFFERENT]) & (middle == L.BOTH_LACK)
        pairs.doubts[signs | second] = Reason.RELATIVE
        # Siblings who share a given name differ in the second, so the two are judged as one.
        rows = np.flatnonzero(second & (given >= L.EXACT) & (given <= L.NEAR))
        pairs.ratios[rows, GIVEN_NAME] *= pairs.ratios[rows, MIDDLE_WORDS]
        given[rows], middle[rows], pairs.ratios[rows, MIDDLE_WORDS] = L.OTHER_SECOND, L.MISSING, 1


class Piece(OwnName):
    wide, even = False, False

    def clean(self, field: Field, values: pa.Array, habits: Habits) -> pa.Array:
        return clean_name(values, field.missing, first=self is GIVEN_PIECE, alone=self is not MIDDLE_PIECE)


def same_given_name(pairs: Pairs) -> Array:
    given = pairs.levels[:, GIVEN_NAME]
    return np.isin(given, [L.EXACT, L.SPELT, L.NEAR, L.OTHER_SECOND]) & (pairs.traits[0].kind is OWN)


def commonness(frequencies: Frequencies, words: Array) -> Array:
    """The share of sampled records with each record's given name and surname; NaN if it lacks either."""
    names = _given_and_last(words)
    seen = np.maximum(counts_of(frequencies, SUFFIX, names), 1)
    return np.where(names != 0, seen / frequencies.sampled.counts.sum(), np.nan).astype(np.float32)


def _given_and_last(words: Array) -> Array:
    given, last = words[:, GIVEN], words[:, LAST]
    return np.where((given != 0) & (last != 0), given * SALT + last, 0)


OWN = OwnName(
    "full_name", Message("Full name"), Message("Name"),
    name=rf"(?:(?:full|complete|whole) ?)?{NAME}(?: ?(?:completo|full|civil|pac\w*|r?nasc|rn))?"
    r"|first and surname|(?:patient|person)name",
)  # fmt: skip
GIVEN_PIECE = Piece(
    "given_name", *[Message("Given name")] * 2,
    given_name=rf"(?:first|given|fore|christian|primeiro|primer|pre|pri|f|g|p) ?{NAME}"
    rf"|first|given|{NAME} ?(?:fi?rst|given|proprio)|pername 1|vorname|fn",
)  # fmt: skip
MIDDLE_PIECE = Piece(
    "middle_name", *[Message("Middle name")] * 2,
    middle_name=rf"(?:middle|midl|mid|second|segundo|m) ?(?:{NAME}|initials?|init|i)"
    rf"|middle|m[in]|{NAME} ?(?:meio|mid|middle)|(?:f|first|given|fore) ?name c? ?2",
)  # fmt: skip
SURNAME_PIECE = Piece(
    "surname", *[Message("Surname")] * 2,
    surname=rf"(?:last|family|sur|sobre|ultimo|l|s|u) ?{NAME}|last|family|ultimo sobrenome"
    rf"|{NAME} ?(?:last|family|familia|famille)|ape(?:l|ll)idos?(?: [pm]aterno)?"
    r"|(?:primer|segundo) apellido|pername 2|nachname|cognome|ln",
)  # fmt: skip
MOTHER_NAME = Name("mother_name", *[Message("Mother's name")] * 2)
OTHER_NAME = Name("other_name", Message("Another relative's name"))
_PIECES = (GIVEN_PIECE, MIDDLE_PIECE, SURNAME_PIECE)
KINDS = (OWN, *_PIECES, MOTHER_NAME, OTHER_NAME)
