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

from linkage import access
from linkage.forms import edits, once
from linkage.models import Membership, Project, Role
from linkage.models.projects import Waiting
from linkage.pipeline.errors import InputError
from linkage.services import accounts, entry, members


class MemberForm(forms.Form):
    username = UsernameField(label=_("Username"), max_length=150, validators=[UnicodeUsernameValidator()])
    role = forms.TypedChoiceField(label=_("Role"), choices=Role.choices, coerce=Role, initial=Role.REVIEWER)


def _show(request: HttpRequest, project: Project, form: MemberForm, **shown: object) -> HttpResponse:
    rows = [
        {
            "member": membership,
            "seen": edits.stamp(membership.role),
            "may_reset": members.may_reset(access.user(request), membership.user),
            "sponsored": entry.sponsored(membership).count(),
        }
        for membership in project.memberships.select_related("user").order_by("user__username")
    ]
    context = {"form": form, "members": rows, "roles": Role.choices, "tab": "linkage:members"}
    return render(request, "linkage/members.html", context | shown)


def _hand_over(request: HttpRequest, membership: Membership, secret: str) -> HttpResponse:
    """A password or code is stored nowhere. It is shown in the answer to the form that made it, and to
    each repeat of that form for as long as it is good."""
    membership.refresh_from_db()
    if entry.is_code_of(membership, secret):
        return _show(request, membership.project, MemberForm(), code=(membership.user.username, secret))
    if membership.user.check_password(secret):
        return _show(request, membership.project, MemberForm(), login=(membership.user.username, secret))
    messages.info(request, gettext("That password or code has been used or replaced since."))
    return redirect("linkage:members", membership.project_id)


def _added_again(request: HttpRequest, project_id: int) -> HttpResponse:
    project, form = access.load(request, Project, project_id, access.MANAGERS), MemberForm(request.POST)
    person = members.named(form.cleaned_data["username"]) if form.is_valid() else None
    if membership := project.memberships.filter(user=person).first():
        return _hand_over(request, membership, accounts.spell(once.seed(request)))
    return redirect("linkage:members", project.pk)


def _given_again(request: HttpRequest, membership_id: int) -> HttpResponse:
    membership = access.load(request, Membership, membership_id, access.MANAGERS)
    return _hand_over(request, membership, accounts.spell(once.seed(request)))


@once.repeats_go_to(_added_again)
def page(request: HttpRequest, project_id: int) -> HttpResponse:
    project = access.load(request, Project, project_id, access.MANAGERS)
    form = MemberForm(request.POST or None)
    if form.is_valid():
        try:
            secret = members.add_member(
                access.user(request), project, **form.cleaned_data, seed=once.seed(request)
            )
        except InputError as error:
            form.add_error("username", error.message.render(gettext))
        else:
            if secret:
                person = members.named(form.cleaned_data["username"])
                return _hand_over(request, project.memberships.get(user=person), secret)
            messages.success(request, gettext("Added. They sign in with the password that they have."))
            return redirect("linkage:members", project.pk)
    return _show(request, project, form)


@once.repeats_go_to(_given_again)
@require_POST
def reset_password(request: HttpRequest, membership_id: int) -> HttpResponse:
    membership = access.load(request, Membership, membership_id, access.MANAGERS)
    password = members.reset_password(access.user(request), membership, once.seed(request))
    return _hand_over(request, membership, password)


@once.repeats_go_to(_given_again)
@require_POST
def give_code(request: HttpRequest, membership_id: int) -> HttpResponse:
    membership = access.load(request, Membership, membership_id, access.MANAGERS)
    try:
        code = entry.give_code(access.user(request), membership, once.seed(request))
    except InputError as error:
        messages.error(request, error.message.render(gettext))
        return _back(request, membership.project)
    return _hand_over(request, membership, code)


@require_POST
def change_role(request: HttpRequest, membership_id: int) -> HttpResponse:
    membership = access.load(request, Membership, membership_id, access.MANAGERS)
    if request.POST.get("role") not in Role.values:
        raise BadRequest
    try:
        members.change_role(
            access.user(request), membership, Role(request.POST["role"]), request.POST.get("seen")
        )
        messages.success(request, gettext("Saved."))
    except InputError as error:
        messages.error(request, error.message.render(gettext))
    return _back(request, membership.project)


@require_POST
def remove(request: HttpRequest, membership_id: int) -> HttpResponse:
    membership = access.load(request, Membership, membership_id, access.MANAGERS)
    try:
        members.remove_member(access.user(request), membership)
    except InputError as error:
        messages.error(request, error.message.render(gettext))
    return _back(request, membership.project)


def _back(request: HttpRequest, project: Project) -> HttpResponse:
    user = access.user(request)
    if access.role_of(user, project) == Role.MANAGER:
        return redirect("linkage:members", project.pk)
    if user.memberships.filter(waiting=Waiting.PASSWORD).exists():
        return redirect("password_change")
    return redirect("linkage:home")
