"""Groups a spec's fields into traits: the things that are encoded and compared as a whole.

Given name, middle name and surname make one name; year, month and day make one date.
"""

from dataclasses import dataclass
from enum import IntEnum

from linkage.pipeline.spec import Field, Kind, Spec


class Role(IntEnum):
    NAME = 0  # the person's own
    RELATIVE = 1  # a relative's name
    DATE = 2
    SEX = 3
    CATEGORY = 4
    CODE = 5
    TEXT = 6


NAME_PIECES = (Kind.GIVEN_NAME, Kind.MIDDLE_NAME, Kind.SURNAME)
DATE_PIECES = (Kind.YEAR, Kind.MONTH, Kind.DAY)

# The words of a name are: given, up to three in the middle, last, kinship suffix.
GIVEN, LAST, SUFFIX, NAME_WORDS = 0, 4, 5, 6
# The words of a date are: the whole, year, month, day.
DATE_WORDS = 4

_ROLES = {
    Kind.FULL_NAME: Role.RELATIVE,  # unless it is the first
    Kind.MOTHER_NAME: Role.RELATIVE,
    Kind.OTHER_NAME: Role.RELATIVE,
    Kind.DATE: Role.DATE,
    Kind.SEX: Role.SEX,
    Kind.MUNICIPALITY: Role.CATEGORY,
    Kind.CATEGORY: Role.CATEGORY,
    Kind.TEXT: Role.TEXT,
}


@dataclass(frozen=True)
class Trait:
    """`word`, `part` and `atom` are where the trait begins in the arrays of `Encoded`."""

    name: str
    role: Role
    fields: tuple[Field, ...]
    word: int
    part: int
    atom: int

    @property
    def is_name(self) -> bool:
        return self.role <= Role.RELATIVE

    @property
    def words(self) -> int:
        return NAME_WORDS if self.is_name else DATE_WORDS if self.role is Role.DATE else 1

    @property
    def parts(self) -> tuple[str, ...]:
        """Each has a Bloom filter and a weight. The given name stands alone: it separates siblings."""
        return self._named("given", "rest") if self.is_name else (self.name,)

    @property
    def atoms(self) -> tuple[str, ...]:
        """What blocking keys are made of."""
        if self.is_name:
            return self._named("given", "second", "last", "initial", "last_initial")
        return (self.name, *self._named("year", "month", "day", "day_month") * (self.role is Role.DATE))

    def _named(self, *pieces: str) -> tuple[str, ...]:
        return tuple(f"{self.name}.{piece}" for piece in pieces)


def traits_of(spec: Spec) -> tuple[Trait, ...]:
    """The person's own name comes first, if there is one; then the fields' order is kept."""
    groups: list[tuple[str, Role, tuple[Field, ...]]] = []
    own = tuple(field for kind in NAME_PIECES for field in spec.fields if field.kind is kind)
    own = own or tuple(field for field in spec.fields if field.kind is Kind.FULL_NAME)[:1]
    if own:
        groups.append((_group_name(spec, own, "name"), Role.NAME, own))
    date = tuple(f for kind in DATE_PIECES for f in [f for f in spec.fields if f.kind is kind][:1])
    for field in spec.fields:
        if date and field is date[0]:
            groups.append((_group_name(spec, date, "date"), Role.DATE, date))
        elif field not in own + date:
            groups.append((field.name, _ROLES.get(field.kind, Role.CODE), (field,)))

    traits: list[Trait] = []
    for group in groups:
        traits.append(Trait(*group, *widths(tuple(traits))))
    return tuple(traits)


def widths(traits: tuple[Trait, ...]) -> tuple[int, int, int]:
    """How many words, parts and atoms a record has."""
    return sum(t.words for t in traits), sum(len(t.parts) for t in traits), sum(len(t.atoms) for t in traits)


def first_of(traits: tuple[Trait, ...], role: Role) -> Trait | None:
    return next((trait for trait in traits if trait.role is role), None)


def _group_name(spec: Spec, fields: tuple[Field, ...], name: str) -> str:
    if len(fields) == 1:
        return fields[0].name
    while any(field.name == name for field in spec.fields):
        name += "_"
    return name
