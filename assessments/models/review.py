import uuid

from django.db import models
from django.utils import timezone

from assessments.models.enrollment import Enrollment
from assessments.models.staff import User

MAX_REMARK_CHARS = 5000


class Level(models.TextChoices):
    WEAK = "weak", "Weak"
    ADEQUATE = "adequate", "Adequate"
    STRONG = "strong", "Strong"
    NOT_OBSERVED = "not_observed", "Not observed"


class Scorecard(models.Model):
    """One reviewer's ratings of one candidate; a draft until it is submitted."""

    enrollment = models.ForeignKey(Enrollment, models.CASCADE, related_name="scorecards")
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="scorecards")
    # By criterion key: {"level", "note", "turns"}, the last being the ids of the turns cited, and
    # perhaps "evidence", the references to anything else that is cited.
    ratings = models.JSONField(default=dict)
    # The rubric that was rated against, since the assessment's may be edited later.
    rubric = models.JSONField(default=list)
    note = models.TextField(blank=True, max_length=MAX_REMARK_CHARS)
    # The mean of what was observed, from 1 (weak) to 3 (strong). Null in a draft.
    score = models.FloatField(null=True)
    # The same, over the criteria about the result and over those about the process.
    result_score = models.FloatField(null=True)
    process_score = models.FloatField(null=True)
    submitted_at = models.DateTimeField(null=True)
    # Set by a change after submitting, when colleagues' scores could be seen.
    revised_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["enrollment", "reviewer"], name="one_scorecard_each")
        ]

    def __str__(self) -> str:
        return f"Scorecard {self.pk}"


class Comment(models.Model):
    """A reviewer's remark on one turn."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    enrollment = models.ForeignKey(Enrollment, models.CASCADE, related_name="comments")
    # No foreign key, so that the comment survives a rebuild of the transcript.
    turn_id = models.UUIDField()
    author = models.ForeignKey(User, models.PROTECT, related_name="comments")
    text = models.TextField(max_length=MAX_REMARK_CHARS)
    written_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["written_at"]

    def __str__(self) -> str:
        return f"Comment {self.id}"


class LineComment(models.Model):
    """A reviewer's remark on lines of a submission."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    enrollment = models.ForeignKey(Enrollment, models.CASCADE, related_name="line_comments")
    # A reference to lines; see `review.evidence`.
    about = models.CharField(max_length=60)
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    text = models.TextField(max_length=MAX_REMARK_CHARS)
    written_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["written_at"]

    def __str__(self) -> str:
        return f"Comment {self.id}"


class InterviewQuestion(models.Model):
    """Something to ask the candidate, what it rests on, and what they answered."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    enrollment = models.ForeignKey(Enrollment, models.CASCADE, related_name="interview_questions")
    # A reference, or empty; see `review.evidence`.
    about = models.CharField(max_length=60, blank=True)
    # Null for a model's suggestion that nobody has taken up.
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    text = models.TextField(max_length=MAX_REMARK_CHARS)
    answer = models.TextField(blank=True, max_length=MAX_REMARK_CHARS)
    answered_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    written_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["written_at"]

    def __str__(self) -> str:
        return f"Interview question {self.id}"


class Feedback(models.Model):
    """What is written for the candidate. Releasing it also puts the decision on their page."""

    enrollment = models.OneToOneField(
        Enrollment, models.CASCADE, primary_key=True, related_name="feedback"
    )
    text = models.TextField(blank=True, max_length=MAX_REMARK_CHARS)
    released_at = models.DateTimeField(null=True)
    released_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    def __str__(self) -> str:
        return f"Feedback {self.pk}"


class Fingerprints(models.Model):
    """Hashes of what a candidate's latest submission adds to the starter, to find shared code."""

    enrollment = models.OneToOneField(
        Enrollment, models.CASCADE, primary_key=True, related_name="fingerprints"
    )
    version = models.PositiveSmallIntegerField()
    # Unsigned 32-bit numbers.
    hashes = models.BinaryField()
    made_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"Fingerprints {self.pk}"
