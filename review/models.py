"""What people have looked at and decided. A pair gets a row only when it nears the head of a queue."""

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from linkage.models import Project, Run


class Label(models.TextChoices):
    MATCH = "match", _("Match")
    NON_MATCH = "non-match", _("Non-match")
    UNSURE = "unsure", _("Unsure")


class State(models.TextChoices):
    OPEN = "open", _("Awaiting review")
    DISPUTED = "disputed", _("Awaiting adjudication")
    SETTLED = "settled", _("Settled")


class Tag(models.TextChoices):
    TYPING = "typing", _("Typing error")
    RENAMED = "renamed", _("Changed name")
    MOVED = "moved", _("Moved home")
    SIBLING = "sibling", _("Twin or sibling")
    PARENT = "parent", _("Parent and child")
    COMMON = "common", _("Common name")
    SPARSE = "sparse", _("Too little data")


class Policy(models.Model):
    """How a project's pairs are reviewed."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    reviews = models.PositiveSmallIntegerField(
        _("Reviews of each pair"), default=1, choices=[(1, "1"), (2, "2"), (3, "3")]
    )
    overlap = models.PositiveSmallIntegerField(
        _("Overlap (%)"),
        default=0,
        validators=[MaxValueValidator(100)],
        help_text=_("The share of pairs that get one more review, to measure agreement."),
    )
    lease_minutes = models.PositiveSmallIntegerField(
        _("Lease (minutes)"),
        default=10,
        validators=[MinValueValidator(1), MaxValueValidator(1440)],
        help_text=_("Pairs held by someone who has been idle this long go to another reviewer."),
    )
    masked = models.BooleanField(
        _("Masked mode"),
        default=False,
        help_text=_("Reviewers see only where the fields differ. They can reveal a field, which is logged."),
    )
    guidance = models.TextField(
        _("Guidance"), blank=True, max_length=10_000, help_text=_("Shown to reviewers beside every pair.")
    )

    def __str__(self) -> str:
        return f"Policy of project {self.project_id}"


class FilePair(models.Model):
    """Two files, known by their contents. Every run of them shares its pairs and votes."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64)
    context_a = models.JSONField(default=list)  # further columns that reviewers see
    context_b = models.JSONField(default=list)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "digest"], name="one_file_pair")]

    def __str__(self) -> str:
        return self.digest


class Queue(models.Model):
    """A run's review work: its tasks, and a count of the dubious pairs that have no task yet."""

    run = models.OneToOneField(Run, models.CASCADE, related_name="+")
    files = models.ForeignKey(FilePair, models.CASCADE, related_name="queues")
    backlog = models.PositiveIntegerField(default=0)
    last_position = models.PositiveBigIntegerField(default=0)

    def __str__(self) -> str:
        return f"Queue of run {self.run_id}"


class Pair(models.Model):
    """Two records. All but the rows is derived from the pair's current votes, by `review.tally`."""

    files = models.ForeignKey(FilePair, models.CASCADE, related_name="pairs", db_index=False)
    row_a = models.PositiveBigIntegerField()
    row_b = models.PositiveBigIntegerField()
    wanted = models.PositiveSmallIntegerField()
    reviews = models.PositiveSmallIntegerField(default=0)
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    outcome = models.CharField(max_length=10, choices=Label, blank=True)  # blank while open
    rival = models.PositiveBigIntegerField(null=True)  # the A row that was chosen instead
    split = models.BooleanField(default=False)
    changed = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["files", "row_b", "row_a"], name="one_pair")]
        indexes = [
            models.Index(fields=["files", "state"], name="pair_state"),
            models.Index(fields=["files", "row_a"], name="pair_row_a"),
            models.Index(fields=["files", "rival"], name="pair_rival", condition=Q(rival__isnull=False)),
        ]

    def __str__(self) -> str:
        return f"Rows {self.row_a} and {self.row_b}"


class Task(models.Model):
    """A pair's place in one queue."""

    queue = models.ForeignKey(Queue, models.CASCADE, related_name="tasks", db_index=False)
    pair = models.ForeignKey(Pair, models.CASCADE, related_name="tasks")
    calibration = models.BooleanField(default=False)
    position = models.PositiveBigIntegerField()
    # A copy of the pair's, so that finding the next task never walks over finished ones.
    state = models.CharField(max_length=10, choices=State)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["queue", "pair"], name="one_task")]
        indexes = [models.Index(fields=["queue", "state", "-calibration", "position"], name="task_order")]

    def __str__(self) -> str:
        return f"Task {self.position} of queue {self.queue_id}"


class Lease(models.Model):
    """A pair handed to a person. The row outlives its expiry, as their right to see and correct the pair."""

    pair = models.ForeignKey(Pair, models.CASCADE, related_name="leases", db_index=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    adjudicating = models.BooleanField(default=False)
    expires = models.DateTimeField()
    skipped = models.BooleanField(default=False)
    desk = models.CharField(max_length=32)  # the page load that last held it

    class Meta:
        constraints = [models.UniqueConstraint(fields=["pair", "user", "adjudicating"], name="one_lease")]
        indexes = [models.Index(fields=["user", "expires"], name="lease_held")]

    def __str__(self) -> str:
        return f"Lease of pair {self.pair_id}"


class Vote(models.Model):
    """One person's answer. A correction or an undo is a further row; only `current` ever changes."""

    class Kind(models.TextChoices):
        REVIEW = "review", _("Review")
        ADJUDICATION = "adjudication", _("Adjudication")
        OVERRULE = "overrule", _("Overrule")
        IMPORT = "import", _("Import")

    pair = models.ForeignKey(Pair, models.CASCADE, related_name="votes")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False)
    kind = models.CharField(max_length=12, choices=Kind)
    label = models.CharField(max_length=10, choices=Label, blank=True)  # blank for an undo
    rival = models.PositiveBigIntegerField(null=True)  # with non-match: the A row chosen instead
    tags = models.JSONField(default=list)
    note = models.TextField(blank=True)
    seconds = models.FloatField(null=True)
    token = models.UUIDField(null=True, unique=True)  # chosen by the browser, so that a resend is harmless
    current = models.BooleanField(default=True)
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["pair", "user", "kind"], condition=Q(current=True), name="one_current_vote"
            )
        ]
        indexes = [models.Index(fields=["user", "-id"], name="vote_history")]

    def __str__(self) -> str:
        return f"{self.kind} of pair {self.pair_id}"

    def tag_names(self) -> list[str]:
        return [str(Tag(tag).label) for tag in self.tags]
