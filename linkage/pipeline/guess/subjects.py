"""Whom a file's records stand for in a linkage."""

from linkage.pipeline.guess.headers import meaning
from linkage.pipeline.spec import Kind, Side, Spec
from linkage.pipeline.traits import Role, first_of, traits_of


def subject_of(spec: Spec, side: Side) -> str:
    """A relative, such as "mother", whose name is mapped as the person's own. Blank in the usual case."""
    name = first_of(traits_of(spec), Role.NAME)
    meanings = {meaning(column) for field in (name.fields if name else ()) for column in field.columns(side)}
    about = meanings.pop() if len(meanings) == 1 else None
    if about and about.kind in (Kind.MOTHER_NAME, Kind.OTHER_NAME):
        return about.subject.removesuffix("_name")
    return ""
