from django import forms
from django.contrib import messages
from django.contrib.auth.forms import UsernameField
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from linkage import access, people
from linkage.models import Membership, Project, Role
from linkage.pipeline.errors import InputError


class MemberForm(forms.Form):
    username = UsernameField(label=_("Username"), max_length=150, validators=[UnicodeUsernameValidator()])
    role = forms.TypedChoiceField(label=_("Role"), choices=Role.choices, coerce=Role, initial=Role.REVIEWER)


def page(request: HttpRequest, project_id: int) -> HttpResponse:
    project, form = (
        access.load(request, Project, project_id, access.MANAGERS),
        MemberForm(request.POST or None),
    )
    if form.is_valid():
        try:
            password = people.add_member(access.user(request), project, **form.cleaned_data)
        except InputError as error:
            form.add_error("username", error.message.render(gettext))
        else:
            if password:
                return _show(request, project, MemberForm(), (form.cleaned_data["username"], password))
            messages.success(request, gettext("Added. They sign in with the password that they have."))
            return redirect("linkage:people", project.pk)
    return _show(request, project, form)


def _show(
    request: HttpRequest, project: Project, form: MemberForm, login: tuple[str, str] | None = None
) -> HttpResponse:
    """A new password is shown in the answer to the request that made it, and is stored nowhere."""
    members = [
        (membership, people.may_reset(access.user(request), membership.user))
        for membership in project.memberships.select_related("user").order_by("user__username")
    ]
    context = {"form": form, "members": members, "roles": Role.choices, "login": login}
    return render(request, "linkage/people.html", context | {"tab": "linkage:people"})


@require_POST
def reset_password(request: HttpRequest, membership_id: int) -> HttpResponse:
    membership = access.load(request, Membership, membership_id, access.MANAGERS)
    password = people.reset_password(access.user(request), membership)
    return _show(request, membership.project, MemberForm(), (membership.user.username, password))


@require_POST
def change_role(request: HttpRequest, membership_id: int) -> HttpResponse:
    membership = access.load(request, Membership, membership_id, access.MANAGERS)
    if request.POST.get("role") not in Role.values:
        raise BadRequest
    try:
        people.change_role(access.user(request), membership, Role(request.POST["role"]))
        messages.success(request, gettext("Saved."))
    except InputError as error:
        messages.error(request, error.message.render(gettext))
    return _back(request, membership.project)


@require_POST
def remove(request: HttpRequest, membership_id: int) -> HttpResponse:
    membership = access.load(request, Membership, membership_id, access.MANAGERS)
    try:
        people.remove_member(access.user(request), membership)
    except InputError as error:
        messages.error(request, error.message.render(gettext))
    return _back(request, membership.project)


def _back(request: HttpRequest, project: Project) -> HttpResponse:
    if access.role_of(access.user(request), project) == Role.MANAGER:
        return redirect("linkage:people", project.pk)
    return redirect("linkage:home")
