from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from linkage import access
from linkage.forms import edits
from linkage.models import Project
from linkage.services import index, projects

ENTRIES_A_PAGE = 100


class ProjectForm(forms.ModelForm):
    class Meta:
        model = Project
        fields = ["name", "description"]
        widgets = {"description": forms.Textarea({"rows": 3})}


class SettingsForm(edits.EditForm, ProjectForm):
    pass


def home(request: HttpRequest) -> HttpResponse:
    user = access.user(request)
    context = {
        "projects": access.projects_of(user).annotate(run_count=Count("runs")).order_by("-id"),
        "may_start": access.may_start_projects(user),
        "waiting": set(user.memberships.values_list("waiting", flat=True)),
    }
    return render(request, "linkage/home.html", context)


def new(request: HttpRequest) -> HttpResponse:
    user, form = access.user(request), ProjectForm(request.POST or None)
    if not access.may_start_projects(user):
        raise PermissionDenied
    if form.is_valid():
        project = projects.create(user, **form.cleaned_data)
        return redirect(project if access.role_of(user, project) else "password_change")
    return render(request, "linkage/new_project.html", {"form": form})


def page(request: HttpRequest, project_id: int) -> HttpResponse:
    project = access.load(request, Project, project_id, access.MEMBERS)
    state = index.current(project)
    shown = Q(update=None) | Q(pk=state.pk if state else None)  # The index's page lists its other states.
    runs = list(project.runs.filter(shown).select_related("dataset_a", "dataset_b"))
    return render(request, "linkage/project.html", {"runs": runs, "finished": [r for r in runs if r.done]})


def settings(request: HttpRequest, project_id: int) -> HttpResponse:
    project, user = access.load(request, Project, project_id, access.MANAGERS), access.user(request)
    # A copy, so that a name that is refused does not show in the page's frame.
    form = SettingsForm(request.POST or None, instance=Project.objects.get(pk=project.pk))
    if form.is_valid():
        projects.describe(user, project, **form.cleaned_data)
        messages.success(request, _("Saved."))
        return redirect(project)
    last = not user.is_superuser and user.memberships.managing().count() == 1
    return render(request, "linkage/project_settings.html", {"form": form, "last": last})


@require_POST
def delete(request: HttpRequest, project_id: int) -> HttpResponse:
    project = access.load(request, Project, project_id, access.MANAGERS)
    if request.POST.get("confirmation", "").strip() != project.name:
        messages.error(request, _("That is not the project's name, so nothing was deleted."))
        return redirect("linkage:project_settings", project.pk)
    projects.delete(access.user(request), project)
    messages.success(request, _("The project and its files have been deleted."))
    return redirect("linkage:home")


def audit_log(request: HttpRequest, project_id: int) -> HttpResponse:
    project = access.load(request, Project, project_id, access.MANAGERS)
    entries = project.audit_entries.select_related("user")
    named = entries.exclude(user=None).order_by("user__username")
    actors = dict(named.values_list("user_id", "user__username").distinct())
    chosen = next((pk for pk in actors if str(pk) == request.GET.get("user")), None)
    shown = Paginator(entries.filter(user=chosen) if chosen else entries, ENTRIES_A_PAGE)
    context = {"page": shown.get_page(request.GET.get("page")), "actors": actors, "chosen": chosen}
    return render(request, "linkage/audit.html", context)
