"""Pages that belong to the installation rather than to a project."""

from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm
from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.debug import sensitive_post_parameters

from linkage import access
from linkage.models.projects import Waiting
from linkage.pipeline.errors import InputError
from linkage.services import accounts, entry


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    connection.ensure_connection()
    return HttpResponse("ok\n", content_type="text/plain")


class NewPasswordForm(PasswordChangeForm):
    def clean(self) -> dict[str, Any] | None:
        new = self.cleaned_data.get("new_password1")
        if new and new == self.cleaned_data.get("old_password"):
            self.add_error("new_password1", _("Choose a password other than the old one."))
        return super().clean()


class JoinForm(NewPasswordForm):
    code = forms.CharField(
        label=gettext_lazy("Code"),
        max_length=100,
        widget=forms.TextInput({"autocomplete": "one-time-code", "autofocus": True}),
    )
    field_order = ["code", "old_password"]


@sensitive_post_parameters()
def password_change(request: HttpRequest, joining: bool = False) -> HttpResponse:
    user = access.user(request)
    form = (JoinForm if joining else NewPasswordForm)(user, request.POST or None)
    if form.is_valid():
        given = form.cleaned_data
        try:
            opened = entry.change_password(user, given["new_password1"], given.get("code"))
        except InputError as error:
            form.add_error("code", error.message.render(_))
        else:
            update_session_auth_hash(request, user)
            request.session.pop(accounts.MUST_CHANGE_PASSWORD, None)
            messages.success(request, _("Your password has been changed."))
            return redirect(opened[0] if opened else "linkage:home")
    context = {
        "form": form,
        "joining": joining,
        "forced": request.session.get(accounts.MUST_CHANGE_PASSWORD),
        "waiting": user.memberships.filter(waiting=Waiting.PASSWORD).exists(),
    }
    return render(request, "registration/password.html", context)


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return render(request, "stale_form.html", status=403)
