"""Review settings, and labels as files."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory

from django.conf import settings as site
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext, gettext_noop
from django.views.decorators.http import require_http_methods, require_POST

from linkage import access, audit, jobs, outcome
from linkage.pipeline.errors import InputError
from linkage.pipeline.export.write import write_csv
from review import arrangements, context, transfer
from review.forms import ContextForm, ImportForm, PolicyForm
from review.pairs import queue_of
from review.policies import policy_of
from review.progress import progress_of

TABLES = {
    "labels": transfer.settled_table,
    "sample": transfer.sample_table,
    "dubious": transfer.dubious_table,
}


@require_http_methods(["GET", "POST"])
def settings(request: HttpRequest, run_id: int) -> HttpResponse:
    run, user = access.finished_run(request, run_id, access.MANAGERS), access.user(request)
    queue = queue_of(run)
    policy = PolicyForm(request.POST or None, instance=policy_of(run.project))
    columns = None if outcome.stored(run).encoded else ContextForm(request.POST or None, queue)
    if policy.is_valid() and (columns is None or columns.is_valid()):
        arrangements.change_policy(user, policy.instance)
        if columns:
            arrangements.choose_context(user, queue, *columns.columns())
        messages.success(request, gettext("The review settings are saved."))
        return redirect("review:settings", run_id)
    shown = {
        "run": run,
        "policy": policy,
        "columns": columns,
        "job": jobs.latest(context.GATHER, run_id),
        "tab": "review:team",
    }
    return render(request, "review/settings.html", shown)


@require_http_methods(["GET", "POST"])
def labels(request: HttpRequest, run_id: int) -> HttpResponse:
    run = access.finished_run(request, run_id, access.MANAGERS)
    form = ImportForm(request.POST, request.FILES) if request.method == "POST" else ImportForm()
    if form.is_valid():
        try:
            with TemporaryDirectory(dir=site.FILE_UPLOAD_TEMP_DIR) as folder:
                path = _saved(form.cleaned_data["file"], Path(folder))
                counts = transfer.import_labels(access.user(request), run, path)
        except InputError as error:
            form.add_error("file", error.message.render(gettext))
        else:
            summary = gettext("Labels imported: %(changed)s. Already so: %(unchanged)s. Blank: %(blank)s.")
            messages.success(request, summary % vars(counts))
            if counts.unknown:
                left_out = gettext(
                    "Pairs left out because this run does not hold their records: %(unknown)s."
                )
                messages.warning(request, left_out % vars(counts))
            return redirect("review:labels", run_id)
    shown = {"run": run, "form": form, "progress": progress_of(queue_of(run)), "tab": "review:team"}
    return render(request, "review/labels.html", shown)


def _saved(upload: UploadedFile, folder: Path) -> Path:
    path = folder / Path(upload.name or "labels.csv").name[-60:]  # messages quote the name
    with path.open("wb") as file:
        file.writelines(upload.chunks())
    return path


@require_POST
def export(request: HttpRequest, run_id: int) -> FileResponse:
    run, which = access.finished_run(request, run_id, access.MANAGERS), request.POST.get("which", "")
    if which not in TABLES:
        raise Http404
    table, content, name = TABLES[which](run), io.BytesIO(), f"{which}-run-{run_id}.csv"
    write_csv(content, table.schema, table.to_batches())
    action = gettext_noop("Downloaded %(file)s, with the ids of %(count)s pairs")
    audit.record(access.user(request), run.project, action, file=name, count=len(table))
    content.seek(0)
    return FileResponse(content, as_attachment=True, filename=name, content_type="text/csv; charset=utf-8")
