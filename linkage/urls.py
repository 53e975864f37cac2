from django.urls import path

from linkage import file_urls
from linkage.views import jobs, new_run, people, projects, runs

app_name = "linkage"
urlpatterns = [
    path("", projects.home, name="home"),
    path("projects/new/", projects.new, name="new_project"),
    path("projects/<int:project_id>/", projects.page, name="project"),
    path("projects/<int:project_id>/settings/", projects.settings, name="project_settings"),
    path("projects/<int:project_id>/delete/", projects.delete, name="delete_project"),
    path("projects/<int:project_id>/audit/", projects.audit_log, name="audit"),
    path("projects/<int:project_id>/people/", people.page, name="people"),
    path("members/<int:membership_id>/role/", people.change_role, name="change_role"),
    path("members/<int:membership_id>/password/", people.reset_password, name="reset_password"),
    path("members/<int:membership_id>/code/", people.give_code, name="give_code"),
    path("members/<int:membership_id>/remove/", people.remove, name="remove_member"),
    path("mappings/<int:mapping_id>/run/", new_run.page, name="new_run"),
    path("mappings/<int:mapping_id>/estimate/", new_run.estimate, name="estimate"),
    path("estimates/<int:estimate_id>/", new_run.estimated, name="estimated"),
    path("runs/<int:run_id>/", runs.page, name="run"),
    path("runs/<int:run_id>/spec.toml", runs.spec, name="run_spec"),
    path("runs/<int:run_id>/resume/", runs.resume, name="resume_run"),
    path("runs/<int:run_id>/delete/", runs.delete, name="delete_run"),
    path("jobs/<int:job_id>/", jobs.progress, name="job"),
    path("jobs/<int:job_id>/cancel/", jobs.cancel, name="cancel_job"),
    *file_urls.urlpatterns,
]
