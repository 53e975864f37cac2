from typing import Any

from django import forms
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_GET, require_POST

from linkage import access, exports
from linkage.models import Export, Job, Role, Run
from linkage.models.exports import DEDUPE_CONTENTS, FORMATS, LINKAGE_CONTENTS
from linkage.pipeline.spec import Side


class ExportForm(forms.Form):
    contents = forms.ChoiceField(label=_("Rows"), widget=forms.RadioSelect)
    format = forms.ChoiceField(
        label=_("Format"), choices=FORMATS.items(), widget=forms.RadioSelect, initial="csv"
    )

    def __init__(self, data: Any, run: Run, manager: bool) -> None:
        super().__init__(data)
        contents = LINKAGE_CONTENTS if run.dataset_b else DEDUPE_CONTENTS
        self.fields["contents"].choices = contents.items()  # type: ignore[attr-defined]
        self.initial["contents"] = next(iter(contents))
        self.datasets = exports.plain_files(run)
        for side, personal in exports.identifying(run).items():
            others = [column for column in self.datasets[side].columns if column not in personal]
            self.fields[f"columns_{side}"] = _columns(_("Columns"), others, initial=others)
            self.fields[f"identifying_{side}"] = _columns(
                _("Identifying columns"), personal if manager else []
            )

    def sides(self) -> list[tuple[Side, str, forms.BoundField, forms.BoundField]]:
        return [
            (side, dataset.name, self[f"columns_{side}"], self[f"identifying_{side}"])
            for side, dataset in self.datasets.items()
        ]

    def columns(self) -> dict[Side, list[str]]:
        chosen = self.cleaned_data
        return {
            side: [
                c for c in dataset.columns if c in chosen[f"columns_{side}"] + chosen[f"identifying_{side}"]
            ]
            for side, dataset in self.datasets.items()
        }


def _columns(label: Any, names: list[str], initial: list[str] | None = None) -> forms.Field:
    return forms.MultipleChoiceField(
        label=label,
        choices=[(name, name) for name in names],
        initial=initial,
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )


def page(request: HttpRequest, run_id: int) -> HttpResponse:
    run, user = access.finished_run(request, run_id, access.ANALYSTS), access.user(request)
    manager = access.role_of(user, run.project) is Role.MANAGER
    form = ExportForm(request.POST or None, run, manager)
    if form.is_valid():
        exports.order(user, run, form.cleaned_data["contents"], form.cleaned_data["format"], form.columns())
        return redirect("linkage:exports", run.pk)
    made = run.exports.select_related("job", "user")
    context = {"run": run, "form": form, "exports": made if manager else made.filter(identifying=False)}
    return render(request, "linkage/exports/page.html", context)


@require_GET
def download(request: HttpRequest, export_id: int) -> FileResponse:
    export = access.load(
        request, Export.objects.filter(job__state=Job.State.DONE), export_id, access.ANALYSTS
    )
    return FileResponse(exports.hand_out(access.user(request), export), as_attachment=True)


@require_GET
def links(request: HttpRequest, run_id: int, name: str = "links") -> FileResponse:
    run = access.finished_run(request, run_id, access.MANAGERS)
    if name == "clusters" and run.dataset_b:
        raise Http404
    file = exports.hand_out_links(access.user(request), run, clusters=name == "clusters")
    return FileResponse(file, as_attachment=True, filename=f"{name}.csv")


@require_POST
def delete(request: HttpRequest, export_id: int) -> HttpResponse:
    export = access.load(request, Export, export_id, access.ANALYSTS)
    exports.delete(access.user(request), export)
    return redirect("linkage:exports", export.run_id)
