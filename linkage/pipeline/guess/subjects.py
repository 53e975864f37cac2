"""Whom a file's records stand for in a linkage."""

from linkage.pipeline.kinds import kind_of, own_name, traits_of
from linkage.pipeline.kinds.headers import meaning
from linkage.pipeline.spec import Side, Spec


def subject_of(spec: Spec, side: Side) -> str:
    """A relative, such as "mother", whose name is mapped as the person's own. Blank in the usual case."""
    if subject := spec.subject(side):
        return subject
    name = own_name(traits_of(spec))
    meanings = {
        meaning(column)
        for field in (name.fields if name else ())
        if not kind_of(field).alone
        for column in field.columns(side)
    }
    about = meanings.pop() if len(meanings) == 1 else None
    if about and about.kind in ("mother_name", "other_name"):
        return about.subject.removesuffix("_name")
    return ""


def names_mothers(columns: list[str]) -> bool:
    return any(about and about.subject == "mother_name" for about in map(meaning, columns))
