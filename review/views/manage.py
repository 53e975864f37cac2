"""Review settings, and labels as files."""

from pathlib import Path
from tempfile import TemporaryDirectory

from django.conf import settings as site
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext
from django.views.decorators.http import require_http_methods, require_POST

from linkage import access, jobs
from linkage.pipeline.errors import InputError
from linkage.services import outcome
from review.desk import context
from review.forms import ContextForm, ImportForm, PolicyForm
from review.queue import arrangements
from review.queue.policies import policy_of
from review.queue.progress import progress_of
from review.verdicts import transfer
from review.verdicts.places import queue_of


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
                left_out = gettext("Pairs left out because the files do not hold their records: %(unknown)s.")
                messages.warning(request, left_out % vars(counts))
            if counts.conflicts:
                held = gettext("Labels that go against a verdict, and wait here for you: %(conflicts)s.")
                messages.warning(request, held % vars(counts))
            return redirect("review:conflicts" if counts.conflicts else "review:labels", run_id)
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
    if which not in transfer.FILES:
        raise Http404
    name, content = transfer.export(access.user(request), run, which)
    return FileResponse(content, as_attachment=True, filename=name, content_type="text/csv; charset=utf-8")
