"""A manager of one project names another project's things, in their own project's forms."""

import pytest
from django.contrib.auth.models import User
from django.urls import reverse

from linkage.models import Mapping, Project, Role
from linkage.services import members
from review.models import Lease, Vote
from review.verdicts import labels
from tests.ballots import ballot
from tests.security.furnished import signed_in


def test_ids_in_forms_and_query_strings_reach_nothing_in_another_project(ours, theirs):
    manager, run = ours.clients["manager"], ours.run.pk

    def send(method, name, argument, **data):
        response = getattr(manager, method)(reverse(name, args=[argument]), data, follow=True)
        assert "omega" not in response.text, name
        return response

    mappings = Mapping.objects.count()
    send("post", "linkage:new_mapping", ours.project.pk, a=theirs.spare_file.pk)
    send("post", "linkage:new_mapping", ours.project.pk, a=ours.spare_file.pk, b=theirs.spare_file.pk)
    assert Mapping.objects.count() == mappings

    theirs.mapping.spec["fields"][0]["name"] = "omega_field"
    theirs.mapping.save()
    assert send("post", "linkage:mapping", ours.mapping.pk, start_from=theirs.mapping.pk).status_code == 200

    theirs.run.spec["blocking"] = ["omega_key"]
    theirs.run.save()
    assert send("get", "linkage:new_run", ours.mapping.pk, like=theirs.run.pk).status_code == 200
    assert send("get", "accuracy:compare", run, other=theirs.run.pk).status_code == 404
    assert send("get", "accuracy:calibration", run, updated=theirs.job.pk).status_code == 200
    assert (
        send("get", "linkage:audit", ours.project.pk, user=theirs.clients["manager"].user.pk).status_code
        == 200
    )
    assert "alpha" in manager.get("/").text
    assert "omega" not in manager.get("/").text


def test_a_pair_and_its_label_stay_in_their_project_though_files_and_reviewer_are_shared(ours, theirs):
    reviewer = theirs.clients["reviewer"]
    members.enrol(ours.project, reviewer.user, Role.REVIEWER)

    def post(name, place, **data):
        return reviewer.post(reverse(f"review:{name}", args=[place.run.pk]), {"desk": "d", **data})

    decided, held = [*post("deal", theirs).json()["cards"].values()][:2]
    assert post("vote", theirs, **ballot(decided, "match")).status_code == 200
    assert len(labels.verdicts_of(theirs.run)) == len(labels.verdicts_of(ours.run)) + 1

    theirs.membership.delete()
    case = ballot(held, "match")["case"]
    assert Lease.objects.filter(user=reviewer.user, case=case).exists()
    for place in (ours, theirs):
        assert post("vote", place, **ballot(held, "match")).status_code == 404
        assert post("reveal", place, case=case, fields="name").status_code == 404
    assert case not in post("deal", ours, want=case).json()["cards"]
    assert Vote.objects.filter(kind="review").count() == 1
    withdrawal = reverse("review:withdraw", args=[ours.run.pk, theirs.ruling.pk])
    assert ours.clients["manager"].post(withdrawal).status_code == 404


def test_a_role_opens_nothing_more_through_a_form(ours):
    analyst, reviewer, run = ours.clients["analyst"], ours.clients["reviewer"], ours.run
    assert analyst.get(reverse("linkage:download_export", args=[ours.named_export.pk])).status_code == 403
    assert analyst.post(reverse("linkage:delete_export", args=[ours.named_export.pk])).status_code == 403
    for field in ("columns_a", "identifying_a", "columns_b", "identifying_b"):
        analyst.post(
            reverse("linkage:exports", args=[run.pk]), {"contents": "linked", "format": "csv", field: "name"}
        )
    assert run.exports.count() == 2
    assert analyst.post(reverse("accuracy:bias", args=[run.pk]), {"column": "name"}).status_code == 404

    deal = reverse("review:deal", args=[run.pk])
    assert reviewer.post(deal, {"desk": "d", "adjudicating": "on"}).status_code == 403
    undealt = ours.clients["manager"].post(deal, {"desk": "d"}).json()["hand"][0]
    assert str(undealt) not in reviewer.post(deal, {"desk": "d", "want": undealt}).json()["cards"]


@pytest.mark.parametrize("who", ["reviewer", "manager", "administrator"])
def test_a_manager_cannot_take_over_an_account_by_adding_it_and_resetting_its_password(who, project, manager):
    if who == "administrator":
        person = signed_in("target", is_superuser=True).user
    else:
        person = signed_in("target", Project.objects.create(name="Elsewhere"), who).user
    added = manager.post(
        reverse("linkage:members", args=[project.pk]), {"username": "TARGET", "role": "reviewer"}
    )
    assert added.status_code == 302  # and so shows no password
    membership = project.memberships.get(user=person)
    assert manager.post(reverse("linkage:reset_password", args=[membership.pk])).status_code == 403
    assert User.objects.get(pk=person.pk).password == person.password
