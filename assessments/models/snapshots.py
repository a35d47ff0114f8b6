import uuid

from django.db import models
from django.utils import timezone

from assessments.models.enrollment import Enrollment


class BlobKey(models.Model):
    """Encrypts one candidate's blobs, so that deleting it makes every copy of them unreadable."""

    enrollment = models.ForeignKey(Enrollment, models.CASCADE, related_name="blob_keys")
    # Padding, then the key. Empty once destroyed.
    secret = models.BinaryField()

    def __str__(self) -> str:
        return f"Blob key {self.pk}"


class Blob(models.Model):
    """A file's content, or a list of files. Only `snapshots.blobs` reads or writes it."""

    key = models.ForeignKey(BlobKey, models.CASCADE, related_name="blobs", db_index=False)
    digest = models.BinaryField(max_length=16)
    # The blob that this one was compressed against, and how many versions came before.
    base_id = models.BigIntegerField(null=True)
    position = models.PositiveIntegerField(default=0)
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key", "digest"], name="each_blob_once")]

    def __str__(self) -> str:
        return f"Blob {self.pk}"


class ChangeOrigin(models.TextChoices):
    AGENT = "agent", "Through the agent"
    OUTSIDE = "outside", "Outside the agent"
    MIXED = "mixed", "Partly through the agent"


class Snapshot(models.Model):
    """The project's files at one moment."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    enrollment = models.ForeignKey(
        Enrollment, models.CASCADE, related_name="snapshots", db_index=False
    )
    # On the server's clock, as the script reckoned it.
    taken_at = models.DateTimeField()
    received_at = models.DateTimeField(default=timezone.now)
    # Empty for the project's own folder.
    worktree = models.CharField(max_length=200, blank=True)
    is_start = models.BooleanField(default=False)
    # Null, or its `id` and `message`.
    commit = models.JSONField(null=True)
    # The key and digest of the blob that lists its files.
    key = models.ForeignKey(BlobKey, models.CASCADE, related_name="+", db_index=False)
    manifest = models.BinaryField(max_length=16)
    tree_hash = models.CharField(max_length=32)
    # Each has a `path`, and a `reason` in words.
    left_out = models.JSONField(default=list)
    # The script's last look that saw none of these changes. Null if it was not running.
    unchanged_at = models.DateTimeField(null=True)
    # By path, how many milliseconds before `taken_at` a changed file was written.
    file_ages = models.JSONField(default=dict)

    # The rest is derived. 0 is the starting point; null is not listed, since nothing changed.
    number = models.PositiveIntegerField(null=True)
    previous = models.ForeignKey(
        "self",
        models.DO_NOTHING,
        null=True,
        related_name="+",
        db_index=False,
        db_constraint=False,
    )
    origin = models.CharField(max_length=10, choices=ChangeOrigin, blank=True)
    added = models.PositiveIntegerField(default=0)
    removed = models.PositiveIntegerField(default=0)
    turn_id = models.UUIDField(null=True)
    prompt_id = models.UUIDField(null=True)
    # The agent's turns that its lines came from: [turn, prompt, by timing alone].
    sources = models.JSONField(default=list)

    class Meta:
        ordering = ["taken_at", "received_at"]
        indexes = [
            models.Index(fields=["enrollment", "taken_at"]),
            models.Index(fields=["enrollment", "number"]),
        ]

    def __str__(self) -> str:
        return f"Snapshot {self.id}"

    @property
    def after_gap(self) -> bool:
        return self.unchanged_at is None and not self.is_start


class SnapshotChange(models.Model):
    """One file that differs from the snapshot before. Derived, and can be rebuilt."""

    snapshot = models.ForeignKey(Snapshot, models.CASCADE, related_name="changes")
    path = models.TextField()
    old_path = models.TextField()
    status = models.CharField(max_length=10)
    # Null for a binary file.
    added = models.PositiveIntegerField(null=True)
    removed = models.PositiveIntegerField(null=True)
    origin = models.CharField(max_length=10, choices=ChangeOrigin)
    turn_id = models.UUIDField(null=True)
    prompt_id = models.UUIDField(null=True)
    # Finds this row from the candidate and the file's content. Null for a deleted file.
    content_key = models.BigIntegerField(null=True, db_index=True)
    # Where each line of the whole file came from, as `snapshots.line_origins` packs it.
    lines = models.BinaryField(default=b"")

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Snapshot change {self.pk}"


class SnapshotState(models.Model):
    """How much has arrived from a candidate, and how far the work on it has come."""

    enrollment = models.OneToOneField(
        Enrollment, models.CASCADE, primary_key=True, related_name="snapshot_state"
    )
    received = models.PositiveIntegerField(default=0)
    stored_bytes = models.PositiveBigIntegerField(default=0)

    # The values of `received`, and of the transcript's revision, that attribution is true of.
    attributed = models.PositiveIntegerField(default=0)
    turn_revision = models.PositiveIntegerField(default=0)
    attribution_version = models.PositiveSmallIntegerField(default=0)
    checkpoint = models.BinaryField(default=b"")
    lease_until = models.DateTimeField(null=True)

    # The values of `received`, and of the deadline, that automatic submission last looked at.
    considered = models.PositiveIntegerField(default=0)
    considered_deadline = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Snapshot state {self.pk}"


class WatchPeriod(models.Model):
    """A time in which the script was watching the project. The rest is a gap."""

    id = models.UUIDField(primary_key=True, editable=False)
    enrollment = models.ForeignKey(Enrollment, models.CASCADE, related_name="watch_periods")
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField()

    class Meta:
        ordering = ["started_at"]

    def __str__(self) -> str:
        return f"Watch period {self.id}"


class OwnTestRun(models.Model):
    """Tests that the candidate ran through the script, as their machine reported them."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    enrollment = models.ForeignKey(Enrollment, models.CASCADE, related_name="own_test_runs")
    snapshot = models.ForeignKey(Snapshot, models.SET_NULL, null=True, related_name="test_runs")
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField()
    command = models.TextField()
    exit_code = models.BigIntegerField()
    output = models.TextField(blank=True)
    # "passed", "failed", "not_run" or "unclear".
    verdict = models.CharField(max_length=10)
    tally = models.CharField(max_length=200, blank=True)

    class Meta:
        ordering = ["ended_at"]

    def __str__(self) -> str:
        return f"Test run {self.id}"

    @property
    def passed(self) -> bool | None:
        return {"passed": True, "failed": False}.get(self.verdict)


class SnapshotNote(models.Model):
    """What the candidate says about one step."""

    enrollment = models.ForeignKey(Enrollment, models.CASCADE, related_name="snapshot_notes")
    snapshot = models.OneToOneField(Snapshot, models.CASCADE, related_name="note")
    text = models.TextField()
    written_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Snapshot note {self.pk}"
