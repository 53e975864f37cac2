"""Keeps the translations in step with the code: `python -m pareia.catalogue`, which needs GNU gettext.

Django's `makemessages` is not used because it writes scratch files among the sources, and the tests extract
the same strings to check that none is left untranslated.
"""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from django.utils.translation.template import templatize

PACKAGE = Path(__file__).resolve().parent
SOURCES = ("pareia", "compute", "linkage", "review", "accuracy", "templates")
# The engine does not import Django, so its text is marked by the classes that carry it.
KEYWORDS = (
    "InputError", "Message", "gettext_noop", "gettext_lazy", "ngettext_lazy:1,2",
    "pgettext:1c,2", "pgettext_lazy:1c,2", "npgettext:1c,2,3",
)  # fmt: skip


def catalogues() -> list[Path]:
    return sorted(PACKAGE.glob("locale/*/LC_MESSAGES/django.po"))


def extract(template: Path) -> None:
    """Write every marked string to a .pot file."""
    with TemporaryDirectory() as scratch:
        names = []
        for source in sorted(path for folder in SOURCES for path in (PACKAGE.parent / folder).rglob("*")):
            if source.suffix in (".py", ".html"):
                text, name = source.read_text(encoding="utf-8"), source.relative_to(PACKAGE.parent)
                copy = scratch / name
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_text(templatize(text) if source.suffix == ".html" else text, encoding="utf-8")
                names.append(name)
        options = ["--language=Python", "--from-code=UTF-8", "--add-location=file", "--no-wrap"]
        options += [f"--keyword={keyword}" for keyword in KEYWORDS]
        subprocess.run(["xgettext", *options, "-o", template.resolve(), *names], cwd=scratch, check=True)


def refresh() -> None:
    """Add new strings, drop unused ones, compile, and print what is still to be translated."""
    with TemporaryDirectory() as scratch:
        template = Path(scratch) / "django.pot"
        extract(template)
        # A creation date would change the catalogue at every refresh.
        lines = template.read_text(encoding="utf-8").splitlines(keepends=True)
        template.write_text("".join(x for x in lines if not x.startswith('"POT-Creation')), encoding="utf-8")
        for catalogue in catalogues():
            for command in (
                ["msgmerge", "-q", "--no-fuzzy-matching", "--no-wrap", "-o", catalogue, catalogue, template],
                ["msgattrib", "--no-obsolete", "--no-wrap", "-o", catalogue, catalogue],
                ["msgattrib", "--untranslated", "--no-wrap", catalogue],
                ["msgfmt", "--check-format", "--statistics", "-o", catalogue.with_suffix(".mo"), catalogue],
            ):
                subprocess.run(command, check=True)  # type: ignore[arg-type]


if __name__ == "__main__":
    refresh()
