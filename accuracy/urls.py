from django.urls import path

from accuracy.views import actions, bias, calibration, comparison, report

app_name = "accuracy"
urlpatterns = [
    path("runs/<int:run_id>/accuracy/", calibration.page, name="calibration"),
    path("runs/<int:run_id>/accuracy/preview/", calibration.preview, name="preview"),
    path("runs/<int:run_id>/accuracy/targets/", actions.set_targets, name="targets"),
    path("runs/<int:run_id>/accuracy/rounds/", actions.draw, name="draw"),
    path("runs/<int:run_id>/accuracy/versions/", actions.apply, name="apply"),
    path("runs/<int:run_id>/accuracy/versions/restore/", actions.roll_back, name="roll_back"),
    path("runs/<int:run_id>/accuracy/truth/", actions.add_truth, name="add_truth"),
    path("runs/<int:run_id>/accuracy/truth/remove/", actions.remove_truth, name="remove_truth"),
    path("runs/<int:run_id>/accuracy/compare/", comparison.page, name="compare"),
    path("runs/<int:run_id>/bias/", bias.page, name="bias"),
    path("runs/<int:run_id>/report/", report.page, name="report"),
    path("runs/<int:run_id>/report/file/", report.file, name="report_file"),
]
