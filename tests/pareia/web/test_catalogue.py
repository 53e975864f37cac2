"""When these fail, refresh the catalogue as docs/reviewing.md says."""

import re
import shutil
import subprocess
from gettext import GNUTranslations
from io import BytesIO
from pathlib import Path

import pytest
from django.core.management import call_command
from django.utils import translation

from linkage.pipeline.errors import InputError
from linkage.pipeline.spec import Cutoffs

PLACEHOLDER = re.compile(r"%\(\w+\)[sd]|%%|\{\w+\}|</?\w+[^>]*>")
ROOT = Path(__file__).parents[3]
CATALOGUES = sorted(ROOT.glob("pareia/locale/*/LC_MESSAGES/django.po"))
each_catalogue = pytest.mark.parametrize("catalogue", CATALOGUES, ids=lambda path: path.parts[-3])


def entries(compiled):
    return {key: text for key, text in GNUTranslations(BytesIO(compiled))._catalog.items() if key}


def compiled(catalogue):
    return entries(subprocess.check_output(["msgfmt", "--check-format", "-o", "-", catalogue]))


@each_catalogue
def test_every_marked_string_is_translated(catalogue, tmp_path, monkeypatch, settings):
    for folder in ("pareia", "compute", "linkage", "review", "accuracy", "templates"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.chdir(tmp_path)
    settings.LOCALE_PATHS = [tmp_path / "pareia/locale"]
    call_command("makemessages", locale=[catalogue.parts[-3]], verbosity=0)
    merged = (tmp_path / catalogue.relative_to(ROOT)).read_bytes()
    assert b"could be %(one)s or" in merged.replace(b'"\n"', b"").partition(b"#~")[0]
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
