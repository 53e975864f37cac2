from urllib.parse import unquote

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext
from django.views.decorators.http import require_POST

from linkage import access
from linkage.models import Dataset, Project
from linkage.pipeline.errors import InputError
from linkage.services import datasets, import_folder


@require_POST
def upload(request: HttpRequest, project_id: int) -> HttpResponse:
    """The body is the file itself, so that it goes to disk only after the role is checked."""
    project = access.load(request, Project, project_id, access.MANAGERS)
    name = "".join(filter(str.isprintable, unquote(request.headers.get("X-File-Name", "")))).strip()[-255:]
    size = request.headers.get("Content-Length", "")
    if not name or not size.isdecimal() or request.content_type != "application/octet-stream":
        return JsonResponse({"problem": gettext("Choose a file to upload.")}, status=400)
    try:
        dataset = datasets.receive(
            access.user(request), project, name, request.read, int(size), replaces=_replaced(request, project)
        )
    except InputError as error:
        return JsonResponse({"problem": error.message.render(gettext)}, status=400)
    return JsonResponse({"dataset": dataset.pk}, status=201)


def _replaced(request: HttpRequest, project: Project) -> Dataset | None:
    if not (chosen := request.GET.get("replaces") or request.POST.get("replaces")):
        return None
    if found := next((each for each in project.datasets.all() if str(each.pk) == chosen), None):
        return found
    raise InputError("That file is no longer in the project.")


def server_folder(request: HttpRequest, project_id: int) -> HttpResponse:
    project = access.load(request, Project, project_id, access.MANAGERS)
    if request.method == "POST":
        try:
            name = request.POST.get("name", "")
            datasets.pick(access.user(request), project, name, replaces=_replaced(request, project))
            return redirect(project)
        except InputError as error:
            messages.error(request, error.message.render(gettext))
    names = import_folder.listing()
    context = {"names": names, "cut": len(names) == import_folder.MOST_LISTED, "tab": "linkage:project"}
    return render(request, "linkage/datasets/server_folder.html", context)


@require_POST
def remove(request: HttpRequest, dataset_id: int) -> HttpResponse:
    dataset = access.load(request, Dataset, dataset_id, access.MANAGERS)
    try:
        datasets.remove(access.user(request), dataset)
    except InputError as error:
        messages.error(request, error.message.render(gettext))
    return redirect(dataset.project)
