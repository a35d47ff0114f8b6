import uuid

from django.db import models
from django.db.models import Q
from django.utils import timezone

from assessments.models.enrollment import Enrollment
from assessments.models.snapshots import Snapshot
from assessments.models.submission import Submission
from assessments.models.task import TaskVersion


class Runner(models.Model):
    """A program that may take jobs, and do nothing else."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    name = models.CharField(max_length=100, unique=True)
    # Null once revoked.
    token_hash = models.CharField(max_length=64, unique=True, null=True)
    created_at = models.DateTimeField(default=timezone.now)
    last_seen_at = models.DateTimeField(null=True)
    # As it last described itself.
    sandbox = models.CharField(max_length=40, blank=True)
    version = models.CharField(max_length=40, blank=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class CheckPlan(models.Model):
    """Which checks a candidate's work gets, and how far scheduling has come."""

    enrollment = models.OneToOneField(
        Enrollment, models.CASCADE, primary_key=True, related_name="check_plan"
    )
    # The version that they started on, or a later one with mended hidden tests.
    task_version = models.ForeignKey(TaskVersion, models.CASCADE, related_name="+")
    # Rises each time that an admin runs everything again. Earlier rounds' results are kept.
    round = models.PositiveIntegerField(default=1)
    # What was true when nothing was left to queue. Null while there may be more.
    planned_snapshots = models.PositiveIntegerField(null=True)
    planned_state = models.CharField(max_length=20, blank=True)

    def __str__(self) -> str:
        return f"Check plan {self.pk}"


class CheckRun(models.Model):
    """One run of a task's checks on one tree: first a job, then its result."""

    class Kind(models.IntegerChoices):
        """In the order in which they are given to runners."""

        SOLUTION = 1
        STARTER = 2
        SUBMISSION = 3
        SNAPSHOT = 4

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        TIMED_OUT = "timed_out"
        COULD_NOT_RUN = "could_not_run"

    class Cause(models.TextChoices):
        """Why a run says nothing about the candidate's work."""

        SANDBOX = "sandbox"
        MISSING_MODULE = "missing_module"
        CHANGED_TREE = "changed_tree"
        TASK = "task"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    kind = models.PositiveSmallIntegerField(choices=Kind)
    task_version = models.ForeignKey(TaskVersion, models.CASCADE, related_name="check_runs")
    round = models.PositiveIntegerField(default=1)
    # Null in a task's trial.
    enrollment = models.ForeignKey(Enrollment, models.CASCADE, null=True, related_name="check_runs")
    submission = models.ForeignKey(Submission, models.CASCADE, null=True, related_name="check_runs")
    snapshot = models.ForeignKey(Snapshot, models.CASCADE, null=True, related_name="check_runs")
    tree_hash = models.CharField(max_length=64, blank=True)

    state = models.CharField(max_length=20, choices=State, default=State.QUEUED)
    queued_at = models.DateTimeField(default=timezone.now)
    runner = models.ForeignKey(Runner, models.SET_NULL, null=True, related_name="runs")
    # New for each claim.
    lease = models.UUIDField(null=True)
    # For a queued job, the end of a pause after a sandbox's fault.
    leased_until = models.DateTimeField(null=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    finished_at = models.DateTimeField(null=True)

    cause = models.CharField(max_length=20, choices=Cause, blank=True)
    # "1" or "0" for each test that counts, in order. Empty unless a candidate's run is done.
    passing = models.TextField(blank=True)
    explanation = models.TextField(blank=True)
    # [name, outcome, message]: in a trial all that were reported, otherwise those that count.
    tests = models.JSONField(default=list)
    output = models.TextField(blank=True)

    class Meta:
        ordering = ["kind", "queued_at"]
        indexes = [
            models.Index(fields=["state", "kind", "queued_at"]),
            models.Index(fields=["task_version", "kind"]),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["task_version", "kind", "round"],
                condition=Q(enrollment=None),
                name="one_trial_each_round",
            ),
            models.UniqueConstraint(fields=["submission", "round"], name="one_run_each_submission"),
            models.UniqueConstraint(fields=["snapshot", "round"], name="one_run_each_snapshot"),
        ]

    def __str__(self) -> str:
        return f"Check run {self.id}"

    @property
    def is_finished(self) -> bool:
        return self.state not in UNFINISHED


UNFINISHED = (CheckRun.State.QUEUED, CheckRun.State.RUNNING)
TRIAL_KINDS = (CheckRun.Kind.SOLUTION, CheckRun.Kind.STARTER)
