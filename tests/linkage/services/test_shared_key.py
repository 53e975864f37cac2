import pytest

from linkage.models import Run
from linkage.services import quality


@pytest.mark.parametrize("alone", [{}, {"key_only": "on"}])
def test_a_value_declared_missing_on_the_quality_page_is_missing_from_the_key(mapping, manager, alone):
    quality.declare(manager.user, mapping, "municipality", "2927408", True)
    page = manager.get(address := f"/mappings/{mapping.pk}/run/")
    chosen = {"method": "weighted", "backend": "cpu", "key_a": "municipality", "key_b": "municipality"}
    hidden = {field.name: field.value() for field in page.context["form"].hidden_fields()}
    manager.post(address, hidden | chosen | alone)
    assert Run.objects.get().asked.missing_keys == ("2927408",)
