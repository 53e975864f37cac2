from django.apps import AppConfig
from django.db.models.signals import post_delete


class AccuracyConfig(AppConfig):
    name = "accuracy"

    def ready(self) -> None:
        from accuracy.changes import delete_truth_file
        from accuracy.versions import record_first
        from linkage.signals import run_finished

        run_finished.connect(record_first)
        post_delete.connect(delete_truth_file, self.get_model("Truth"))
