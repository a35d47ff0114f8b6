import uuid

from django.db import models

from assessments.models.assessment import Assessment


class TaskArchive(models.Model):
    """One of a task's folders. Versions in which it did not change share the row."""

    assessment = models.ForeignKey(Assessment, models.CASCADE, related_name="+")
    sha256 = models.CharField(max_length=64)
    data = models.BinaryField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["assessment", "sha256"], name="one_of_each_archive")
        ]

    def __str__(self) -> str:
        return f"Archive {self.sha256[:12]}"


class TaskVersion(models.Model):
    """A task as it stood. It is never changed, and a candidate keeps the one that they started on.

    Only the brief and the starter are for candidates.
    """

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    assessment = models.ForeignKey(Assessment, models.CASCADE, related_name="task_versions")
    number = models.PositiveIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)

    title = models.CharField(max_length=200)
    duration_minutes = models.PositiveIntegerField(null=True, blank=True)
    brief = models.TextField(blank=True)
    guide = models.TextField(blank=True)
    rubric = models.JSONField(default=list)
    # [{name, tests}], where the tests are globs over "classname.name".
    requirements = models.JSONField(default=list)
    # [{topic, answer}], each perhaps with `keywords`.
    clarifications = models.JSONField(default=list)

    starter_url = models.URLField(max_length=500, blank=True)
    starter_name = models.CharField(max_length=200, blank=True)
    starter = models.ForeignKey(TaskArchive, models.RESTRICT, null=True, related_name="+")
    hidden = models.ForeignKey(TaskArchive, models.RESTRICT, null=True, related_name="+")
    solution = models.ForeignKey(TaskArchive, models.RESTRICT, null=True, related_name="+")

    # Empty for a task without checks.
    command = models.TextField(blank=True)
    report = models.CharField(max_length=200, blank=True)
    timeout_seconds = models.PositiveIntegerField(default=300)
    setup = models.TextField(blank=True)
    image = models.CharField(max_length=300, blank=True)
    # Globs of more files that the checks take from the starter, whatever the candidate did.
    protect = models.JSONField(default=list)

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(fields=["assessment", "number"], name="one_of_each_number")
        ]

    def __str__(self) -> str:
        return f"Version {self.number}"

    @property
    def has_checks(self) -> bool:
        return bool(self.command)
