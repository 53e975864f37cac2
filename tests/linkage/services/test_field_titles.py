from django.utils import translation

from linkage.pipeline.spec import Field, Spec
from linkage.services.field_titles import title_of


def spec_of(**kinds):
    fields = (Field(name=name, kind=kind, a=(name,), b=(name,)) for name, kind in kinds.items())
    return Spec(fields=tuple(fields))


def test_a_field_is_called_by_its_kind_in_the_readers_language():
    spec = spec_of(mother_name="mother_name", birth_date="date")
    with translation.override("pt-br"):
        assert title_of("mother_name", spec) == "Nome da mãe"
        assert title_of("birth_date", spec) == "Data de nascimento"


def test_fields_of_one_kind_and_unknown_names_keep_their_names():
    spec = spec_of(born_in="municipality", lives_in="municipality")
    assert [title_of(name, spec) for name in ("born_in", "lives_in", "age")] == ["born_in", "lives_in", "age"]
