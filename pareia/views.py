"""Pages that belong to the installation rather than to a project."""

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm
from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters

from linkage import access, people


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    connection.ensure_connection()
    return HttpResponse("ok\n", content_type="text/plain")


@sensitive_post_parameters()
def password_change(request: HttpRequest) -> HttpResponse:
    user = access.user(request)
    form = PasswordChangeForm(user, request.POST or None)
    if form.is_valid():
        if form.cleaned_data["new_password1"] != form.cleaned_data["old_password"]:
            people.choose_password(user, form.cleaned_data["new_password1"])
            update_session_auth_hash(request, user)
            request.session.pop(people.MUST_CHANGE_PASSWORD, None)
            messages.success(request, _("Your password has been changed."))
            return redirect("linkage:home")
        form.add_error("new_password1", _("Choose a password other than the old one."))
    forced = request.session.get(people.MUST_CHANGE_PASSWORD)
    return render(request, "registration/password.html", {"form": form, "forced": forced})


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return render(request, "stale_form.html", status=403)
