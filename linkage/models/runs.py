from pathlib import Path

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from linkage.models.datasets import Dataset, Mapping
from linkage.models.jobs import State
from linkage.models.projects import Project
from linkage.pipeline.spec import Cutoffs, Method, Spec, from_dict

METHOD_NAMES = {
    Method.WEIGHTED: _("Weighted fields"),
    Method.FULL: _("Full filter"),
    Method.RULES: _("Rules"),
}


class Backend(models.TextChoices):
    AUTO = "auto", _("Automatic")
    CPU = "cpu", _("CPU")
    CUDA = "cuda", _("GPU")
    HYBRID = "hybrid", _("CPU and GPU together")


class Engine(models.TextChoices):
    LOCAL = "local", _("Pareia's workers")
    SPARK = "spark", _("Spark")


class Run(models.Model):
    State = State

    project = models.ForeignKey(Project, models.CASCADE, related_name="runs")
    name = models.CharField(_("name"), max_length=120, blank=True)
    dataset_a = models.ForeignKey(Dataset, models.RESTRICT, related_name="+")
    dataset_b = models.ForeignKey(Dataset, models.RESTRICT, null=True, blank=True, related_name="+")
    mapping = models.ForeignKey(Mapping, models.SET_NULL, null=True, blank=True, related_name="runs")
    spec = models.JSONField()
    backend = models.CharField(max_length=10, choices=Backend, default=Backend.AUTO)
    split = models.JSONField(null=True, blank=True)  # fixed shares of the devices, in percent
    engine = models.CharField(max_length=10, choices=Engine, default=Engine.LOCAL)
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    # The current cutoffs, and the file in `folder` with the retrained probabilities that go with them.
    lower = models.IntegerField(null=True)
    upper = models.IntegerField(null=True)
    probability_file = models.CharField(max_length=100, blank=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created = models.DateTimeField(auto_now_add=True)
    finished = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name or gettext("Run %(run)s") % {"run": self.pk}

    def get_absolute_url(self) -> str:
        return reverse("linkage:run", args=[self.pk])

    @property
    def folder(self) -> Path:
        return Project(pk=self.project_id).folder / "runs" / str(self.pk)

    @property
    def done(self) -> bool:
        return self.state == State.DONE

    @property
    def asked(self) -> Spec:
        """The spec as the user gave it. The stored run's own has the estimated settings filled in."""
        return from_dict(self.spec)

    @property
    def files(self) -> str:
        return f"{self.dataset_a} × {self.dataset_b}" if self.dataset_b else str(self.dataset_a)

    @property
    def method_name(self) -> str:
        return str(METHOD_NAMES[self.asked.method])

    @property
    def cutoffs(self) -> Cutoffs:
        if self.lower is None or self.upper is None:
            raise ValueError("a run has no cutoffs until it has finished")
        return Cutoffs(self.lower, self.upper)


class Estimate(models.Model):
    """A spec whose comparisons are counted before it is run. The count is its job's result."""

    mapping = models.ForeignKey(Mapping, models.CASCADE, related_name="estimates")
    spec = models.JSONField()

    def __str__(self) -> str:
        return str(self.mapping)

    @property
    def project(self) -> Project:
        return self.mapping.project
