"""A form that was opened before someone else's change does not silently undo it."""

import re

import pytest
from django.urls import reverse

REFUSED = "nothing was saved"


def stamps(page):
    found = re.findall(r'name="(seen\w*)" value="(\w+)"', page.text)
    assert found
    return dict(found)


@pytest.mark.parametrize("form", ["project", "review", "targets", "account"])
def test_an_old_tab_is_refused_once(form, admin_client, run, reviewer, run_jobs):
    policy, account = {"reviews": 1, "overlap": 0, "lease_minutes": 5}, {"username": "reviewer"}
    page, action, pk, first, second = {
        "project": ("linkage:project_settings", None, run.project_id, {"name": "One"}, {"name": "Two"}),
        "review": ("review:settings", None, run.pk, policy, policy | {"reviews": 2}),
        "targets": (
            "accuracy:calibration",
            "accuracy:targets",
            run.pk,
            *({"ppv": p, "missed": 1} for p in (91, 92)),
        ),
        "account": ("admin:auth_user_change", None, reviewer.user.pk, account, account | {"is_active": "on"}),
    }[form]

    def send(fields):
        return admin_client.post(reverse(action or page, args=[pk]), fields, follow=True)

    admin_client.get(reverse(page, args=[pk]))
    run_jobs()  # the Accuracy page's figures
    old_tab = stamps(admin_client.get(reverse(page, args=[pk])))
    assert REFUSED not in send(first | old_tab).text
    saved = stamps(admin_client.get(reverse(page, args=[pk])))
    refused = send(second | old_tab)
    assert REFUSED in refused.text
    assert stamps(admin_client.get(reverse(page, args=[pk]))) == saved
    assert REFUSED not in send(second | stamps(refused)).text
    assert stamps(admin_client.get(reverse(page, args=[pk]))) != saved


def test_an_old_tab_does_not_give_back_a_role(manager, member, project):
    membership = member("second", "manager").user.memberships.get()
    old_tab = stamps(manager.get(reverse("linkage:members", args=[project.pk])))
    address = reverse("linkage:change_role", args=[membership.pk])
    manager.post(address, old_tab | {"role": "reviewer"})
    assert REFUSED in manager.post(address, old_tab | {"role": "manager"}, follow=True).text
    assert project.memberships.get(pk=membership.pk).role == "reviewer"
