"""The spec and the key that data holders share for encoded linkage. Neither is stored."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext, gettext_noop
from django.utils.translation import gettext_lazy as _

from linkage import access, audit
from linkage.forms.mapping import OFFERED
from linkage.models import Project
from linkage.pipeline.encode.files import make_key
from linkage.pipeline.encode.ids import check_id_column
from linkage.pipeline.errors import InputError
from linkage.pipeline.kinds import KINDS, traits_of
from linkage.pipeline.spec import SIDES, Field, Spec, to_toml

ROWS = 9
USUAL = {
    "name": "full_name",
    "mother_name": "mother_name",
    "birth_date": "date",
    "sex": "sex",
    "municipality": "municipality",
}


class SpecForm(forms.Form):
    """The headers are typed, since the files themselves never come here."""

    id_a = forms.CharField(required=False, max_length=200, initial="id")
    id_b = forms.CharField(required=False, max_length=200, initial="id")

    def __init__(self, data: object) -> None:
        super().__init__(data)  # type: ignore[arg-type]
        usual = [*USUAL.items(), *[("", "code")] * ROWS]
        for row, (header, kind) in enumerate(usual[:ROWS]):
            self.fields[f"kind_{row}"] = forms.ChoiceField(
                label=_("Kind"),
                choices=[each for each in OFFERED if KINDS[each[0]].words and not KINDS[each[0]].alone],
                initial=kind,
            )
            for side in "ab":
                self.fields[f"{side}_{row}"] = forms.CharField(required=False, max_length=200, initial=header)

    def rows(self) -> list[list[forms.BoundField]]:
        return [[self[f"{name}_{row}"] for name in ("kind", "a", "b")] for row in range(ROWS)]

    def spec(self) -> Spec:
        given, fields = self.cleaned_data, list[Field]()
        for row in range(ROWS):
            kind = given[f"kind_{row}"]
            a, b = (tuple(filter(None, map(str.strip, given[f"{side}_{row}"].split("+")))) for side in "ab")
            repeated = any(field.kind == kind for field in fields)
            if a or b:
                fields.append(Field(f"{kind}_{row + 1}" if repeated else kind, kind, a, b))
        if not fields:
            raise InputError("Choose at least one field to compare.")
        spec = Spec(tuple(fields), given["id_a"] or None, given["id_b"] or None)
        traits_of(spec)  # Refuses a field that lacks a column.
        for side in SIDES:
            check_id_column(spec, side)
        return spec


def page(request: HttpRequest, project_id: int) -> HttpResponse:
    project = access.load(request, Project, project_id, access.MANAGERS)
    if "key" in request.POST:
        audit.record(access.user(request), project, gettext_noop("Downloaded a new encoding key"))
        return _attachment("pareia.key", make_key() + "\n")
    form = SpecForm(request.POST or None)
    if form.is_valid():
        try:
            return _attachment("spec.toml", to_toml(form.spec()))
        except InputError as error:
            form.add_error(None, error.message.render(gettext))
    return render(request, "linkage/datasets/encoding.html", {"form": form, "tab": "linkage:project"})


def _attachment(name: str, text: str) -> HttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return HttpResponse(text, "text/plain; charset=utf-8", headers=headers)
