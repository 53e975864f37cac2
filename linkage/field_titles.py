"""What a field is called on a page, in the reader's language."""

from collections import Counter

from django.utils.translation import gettext_lazy as _

from linkage.pipeline.spec import Field, Kind, Spec

TITLES = {
    Kind.FULL_NAME: _("Name"),
    Kind.GIVEN_NAME: _("Given name"),
    Kind.MIDDLE_NAME: _("Middle name"),
    Kind.SURNAME: _("Surname"),
    Kind.MOTHER_NAME: _("Mother's name"),
    Kind.SEX: _("Sex"),
    Kind.MUNICIPALITY: _("Municipality"),
}


def titles(spec: Spec) -> list[str]:
    """A field is called by its kind, unless that would not tell it from another."""
    kinds = Counter(field.kind for field in spec.fields)

    def title(field: Field) -> str:
        if field.kind in TITLES and kinds[field.kind] == 1:
            return str(TITLES[field.kind])
        return str(_("Birth date")) if field.name == "birth_date" else field.name

    return [title(field) for field in spec.fields]


def title_of(name: str, spec: Spec) -> str:
    """A name that is no field's stays as it is."""
    named = {field.name: title for field, title in zip(spec.fields, titles(spec), strict=True)}
    return named.get(name, name)
