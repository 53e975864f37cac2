from pathlib import Path

from django.db import models

from linkage.models.runs import Run


class Grouping(models.Model):
    """A run's groups as last worked out. A newer one takes its place. See `linkage.services.people`."""

    run = models.OneToOneField(Run, models.CASCADE, related_name="+")
    name = models.CharField(max_length=20)  # of its folder
    stamp = models.JSONField()  # `outcome.stamp`, read before the groups were worked out
    counts = models.JSONField()
    made = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Grouping of run {self.run_id}"

    @property
    def folder(self) -> Path:
        return self.run.folder / "people" / self.name

    @property
    def ledger(self) -> Path:
        """Holds an index's person ids: the only part that cannot be worked out again."""
        return self.folder / "ledger"

    @property
    def knew(self) -> int:
        """The newest vote that it reflects."""
        return int(self.stamp[0])

    @property
    def same_cutoffs(self) -> bool:
        """Whether its run still has the cutoffs and the model that it was made with."""
        return bool(self.stamp[-3:] == [self.run.lower, self.run.upper, self.run.probability_file])
