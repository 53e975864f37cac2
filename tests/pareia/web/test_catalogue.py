"""When these fail, run `python -m pareia.catalogue` and translate what it prints."""

import re
import subprocess
from gettext import GNUTranslations
from io import BytesIO

import pytest
from django.utils import translation

from linkage.pipeline.errors import InputError
from linkage.pipeline.spec import Cutoffs
from pareia.catalogue import catalogues, extract

PLACEHOLDER = re.compile(r"%\(\w+\)[sd]|%%|\{\w+\}|</?\w+[^>]*>")
each_catalogue = pytest.mark.parametrize("catalogue", catalogues(), ids=lambda path: path.parts[-3])


def entries(compiled):
    return {key: text for key, text in GNUTranslations(BytesIO(compiled))._catalog.items() if key}


def compiled(catalogue):
    return entries(subprocess.check_output(["msgfmt", "--check-format", "-o", "-", catalogue]))


@each_catalogue
def test_every_marked_string_is_translated(catalogue, tmp_path):
    extract(tmp_path / "django.pot")
    merge = ["msgmerge", "-q", "--no-fuzzy-matching", catalogue, tmp_path / "django.pot"]
    merged = subprocess.check_output(merge)
    assert subprocess.check_output(["msgattrib", "--untranslated"], input=merged).decode() == ""
    assert subprocess.check_output(["msgattrib", "--only-fuzzy"], input=merged).decode() == ""


@each_catalogue
def test_translations_keep_their_placeholders_and_markup(catalogue):
    for key, text in compiled(catalogue).items():
        english = key if isinstance(key, str) else key[0]
        assert set(PLACEHOLDER.findall(text)) == set(PLACEHOLDER.findall(english)), english


@each_catalogue
def test_the_compiled_catalogue_is_current(catalogue):
    assert entries(catalogue.with_suffix(".mo").read_bytes()) == compiled(catalogue)


def test_the_engines_messages_are_translated():
    with pytest.raises(InputError) as refusal:
        Cutoffs(9000, 8000)
    with translation.override("pt-br"):
        assert refusal.value.message.render(translation.gettext).startswith("Os pontos de corte")
