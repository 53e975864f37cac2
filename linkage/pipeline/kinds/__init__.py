"""The kinds of field. Each module holds all that is particular to its kind; `kind.Kind` is the interface."""

from dataclasses import replace
from functools import lru_cache

from linkage.pipeline.errors import InputError
from linkage.pipeline.kinds import address, category, code, date, municipality, name, sex, text
from linkage.pipeline.kinds.kind import Aspect, Kind, Trait
from linkage.pipeline.spec import Field, Spec

# As the mapping page lists them. Of two patterns that fit a header, the earlier kind's wins.
KINDS: dict[str, Kind] = {
    kind.key: kind
    for kind in (
        *name.KINDS,
        *date.KINDS,
        sex.SEX,
        code.CODE,
        municipality.MUNICIPALITY,
        text.TEXT,
        category.CATEGORY,
        address.ADDRESS,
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
    gathered = [kind_of(field).gather(field, spec.fields) for field in spec.fields]
    distinct = [trait for field, trait in zip(spec.fields, gathered, strict=True) if field is trait.fields[0]]
    traits, word, part, atom, aspect = [], 0, 0, 0, 0
    for trait in sorted(distinct, key=lambda trait: trait.kind is not name.OWN):
        title, kind = trait.name if trait.fields[1:] else trait.fields[0].name, trait.kind
        while trait.fields[1:] and any(field.name == title for field in spec.fields):
            title += "_"
        traits.append(replace(trait, name=title, word=word, part=part, atom=atom, aspect=aspect))
        word, part, atom = word + kind.words, part + len(kind.parts), atom + len(kind.atoms)
        aspect += len(kind.aspects)
    return tuple(traits)


def own_name(traits: tuple[Trait, ...]) -> Trait | None:
    return traits[0] if traits and traits[0].kind is name.OWN else None


def part_names(traits: tuple[Trait, ...]) -> list[str]:
    return [part for trait in traits for part in trait.named(trait.kind.parts)]


def atom_names(traits: tuple[Trait, ...]) -> list[str]:
    return [atom for trait in traits for atom in trait.named(list(trait.kind.atoms))]


def aspects_of(traits: tuple[Trait, ...]) -> list[Aspect]:
    return [aspect for trait in traits for aspect in trait.kind.aspects]
