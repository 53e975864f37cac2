"""The kinds of field. Each module holds all that is particular to its kind; `kind.Kind` is the interface."""

from functools import lru_cache

from linkage.pipeline.errors import InputError
from linkage.pipeline.kinds import (
    address,
    birth,
    category,
    code,
    contact,
    date,
    life,
    municipality,
    name,
    number,
    requirement,
    sex,
    text,
)
from linkage.pipeline.kinds.kind import Aspect, Kind, Trait
from linkage.pipeline.spec import Field, Spec

# As the mapping page lists them. Of two patterns that fit a header, the earlier kind's wins.
KINDS: dict[str, Kind] = {
    kind.key: kind
    for kind in (
        *name.KINDS,
        *date.KINDS,
        sex.SEX,
        *contact.KINDS,
        code.CODE,
        *life.KINDS,
        *number.KINDS,
        birth.PLURALITY,
        municipality.MUNICIPALITY,
        text.TEXT,
        category.CATEGORY,
        address.ADDRESS,
        requirement.REQUIREMENT,
    )
}


def kind_of(field: Field) -> Kind:
    if field.kind not in KINDS:
        raise InputError(
            "The spec's %(name)s must be one of: %(choices)s.", name="kind", choices=", ".join(KINDS)
        )
    return KINDS[field.kind]


@lru_cache(maxsize=64)
def traits_of(spec: Spec) -> tuple[Trait, ...]:
    """The person's own name comes first, if there is one; then the fields' order is kept."""
    for field in spec.fields:
        if not (field.a and field.b) and not kind_of(field).alone and not spec.dedupe:
            raise InputError("Field %(field)s needs a column in each file.", field=field.name)
    gathered = [kind_of(field).gather(field, spec.fields) for field in spec.fields]
    distinct = [trait for field, trait in zip(spec.fields, gathered, strict=True) if field is trait.fields[0]]
    traits, starts = [], [0] * 5
    for trait in sorted(distinct, key=lambda trait: trait.kind is not name.OWN):
        title, kind = trait.name, trait.kind
        while any(field.name == title and field not in trait.fields[:1] for field in spec.fields):
            title += "_"
        traits.append(Trait(title, kind, trait.fields, *starts))
        sizes = kind.words, len(kind.parts), len(kind.atoms), len(kind.aspects), kind.numbers
        starts = [start + size for start, size in zip(starts, sizes, strict=True)]
    return tuple(traits)


def own_name(traits: tuple[Trait, ...]) -> Trait | None:
    return traits[0] if traits and traits[0].kind is name.OWN else None


def part_names(traits: tuple[Trait, ...]) -> list[str]:
    return [part for trait in traits for part in trait.named(trait.kind.parts)]


def atom_names(traits: tuple[Trait, ...]) -> list[str]:
    return [atom for trait in traits for atom in trait.named(list(trait.kind.atoms))]


def aspects_of(traits: tuple[Trait, ...]) -> list[Aspect]:
    return [aspect for trait in traits for aspect in trait.kind.aspects]


def graded_fields(spec: Spec) -> list[Field]:
    """Those that have a Bloom filter, and so a part in the score."""
    graded = [f for trait in traits_of(spec) for f in trait.fields if trait.parts[kind_of(f).parts_of(f)]]
    return [field for field in spec.fields if field in graded]


def on_key_alone(spec: Spec) -> bool:
    return bool(spec.key_a) and not graded_fields(spec)
