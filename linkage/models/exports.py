from pathlib import Path

from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _

from linkage.models.jobs import Job
from linkage.models.projects import Project
from linkage.models.runs import Run

LINKAGE_CONTENTS = {
    "linked": _("Linked records"),
    "all-a": _("All of A, with a link flag"),
    "all-b": _("All of B, with a link flag"),
    "unlinked-a": _("Unlinked records of A"),
    "unlinked-b": _("Unlinked records of B"),
}
DEDUPE_CONTENTS = {
    "all-a": _("All records, with their cluster"),
    "linked": _("Records that have a duplicate"),
    "unlinked-a": _("Records that have none"),
}
FORMATS = {"csv": "CSV", "xlsx": "Excel", "parquet": "Parquet"}


class Export(models.Model):
    """A data mart. Its job's result holds the number of rows and the cutoffs that applied."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="exports")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    contents = models.CharField(max_length=12)
    format = models.CharField(max_length=8, choices=FORMATS)
    columns = models.JSONField()  # by side
    identifying = models.BooleanField()
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"run-{self.run_id}-{self.contents}-{self.pk}.{self.format}"

    @property
    def project(self) -> Project:
        return self.run.project

    @property
    def title(self) -> str:
        return str((LINKAGE_CONTENTS if self.run.dataset_b_id else DEDUPE_CONTENTS)[self.contents])

    @property
    def folder(self) -> Path:
        return self.run.folder / "exports" / str(self.pk)

    @property
    def file(self) -> Path:
        return self.folder / str(self)
