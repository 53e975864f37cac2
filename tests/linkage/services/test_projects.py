import pytest
from django.apps import apps
from django.urls import reverse

from linkage import audit
from linkage.models import AuditEntry, Project
from linkage.services import projects


def test_managers_make_projects_that_others_do_not_see(manager, reviewer):
    assert reviewer.post(reverse("linkage:new_project"), {"name": "Mine"}).status_code == 403
    address = manager.post(reverse("linkage:new_project"), {"name": "<script>Second"}).url
    assert "&lt;script&gt;Second" in manager.get(address).text
    assert reviewer.get(address).status_code == 404
    assert "Second" not in reviewer.get("/").text


def test_deleting_a_project_deletes_its_rows_and_files_but_not_its_audit_log(manager, run, home):
    address, folder = reverse("linkage:delete_project", args=[run.project_id]), run.project.folder
    manager.post(address, {"confirmation": "another name"})
    assert folder.exists()
    manager.post(address, {"confirmation": "Study"})
    assert [path for path in home.rglob("*") if path.is_file()] == []
    ours = [
        model
        for name in ("linkage", "review", "accuracy")
        for model in apps.get_app_config(name).get_models()
    ]
    assert [model for model in ours if model.objects.exists()] == [AuditEntry]
    assert str(AuditEntry.objects.first()) == "Deleted the project Study"


def test_what_a_job_writes_after_the_deletion_is_removed_too(manager, project):
    kept, late = Project.objects.create(name="Kept").folder, project.folder
    projects.delete(manager.user, project)
    for folder in (kept, late):
        (folder / "runs").mkdir(parents=True)
    projects.remove_orphans()
    assert kept.exists() and not late.exists()


def test_a_living_project_keeps_its_files_even_if_a_deleted_one_had_its_number(manager, project):
    number = project.pk
    projects.delete(manager.user, project)
    (folder := Project.objects.create(pk=number, name="Restored").folder).mkdir(parents=True)
    projects.remove_orphans()
    assert folder.exists()


def test_the_audit_log_shows_this_projects_entries_by_person(manager, analyst, project):
    audit.record(analyst.user, project, "Exported run %(run)s", run=7, rows=120)
    audit.record(manager.user, project, "Moved the cutoffs")
    audit.record(analyst.user, Project.objects.create(name="Other"), "Did something elsewhere")
    page = manager.get(reverse("linkage:audit", args=[project.pk]), {"user": analyst.user.pk})
    assert [str(entry) for entry in page.context["page"]] == ["Exported run 7 · rows: 120"]
    with pytest.raises(TypeError):
        AuditEntry.objects.first().save()
