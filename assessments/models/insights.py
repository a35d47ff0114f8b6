"""What a model made of a session. Erase with `insights.privacy.forget_insights`."""

import uuid

from django.db import models
from django.utils import timezone

from assessments.models.assessment import Assessment
from assessments.models.enrollment import Enrollment
from assessments.models.staff import User


class Analysis(models.Model):
    """The state of one session's analysis."""

    enrollment = models.OneToOneField(
        Enrollment, models.CASCADE, primary_key=True, related_name="analysis"
    )
    # Set while a run is wanted. A run clears it only if nobody asked again meanwhile.
    requested_at = models.DateTimeField(null=True, db_index=True)
    lease_until = models.DateTimeField(null=True)
    # Runs begun since one last ended, so that one that kills its worker is given up.
    attempts = models.PositiveSmallIntegerField(default=0)
    error = models.TextField(blank=True)
    finished_at = models.DateTimeField(null=True)
    # How many turns the session had when the last run began.
    turn_count = models.PositiveIntegerField(default=0)
    # The last turn of each stretch read so far. Fixed, so that old stretches cost nothing again.
    stretch_ends = models.JSONField(default=list)
    # {reason: count} of the model's claims that failed a check in the last run.
    dropped = models.JSONField(default=dict)
    model = models.CharField(max_length=200, blank=True)

    class Meta:
        verbose_name_plural = "analyses"

    def __str__(self) -> str:
        return f"Analysis {self.pk}"


class Observation(models.Model):
    """One model-written sentence and the turns it rests on. Only explicit ones are not opinion."""

    class Kind(models.TextChoices):
        EXPLICIT = "explicit"
        DEDUCTIVE = "deductive"
        NARRATIVE = "narrative"
        EVIDENCE_FOR = "evidence_for"
        EVIDENCE_AGAINST = "evidence_against"

    class Actor(models.TextChoices):
        PERSON = "person", "Candidate"
        AGENT = "agent", "Their agent"

    # Derived from the content, so that a flag outlasts a new run that says the same.
    id = models.UUIDField(primary_key=True, editable=False)
    enrollment = models.ForeignKey(Enrollment, models.CASCADE, related_name="observations")
    kind = models.CharField(max_length=20, choices=Kind)
    position = models.PositiveIntegerField(default=0)
    text = models.TextField()
    turn_ids = models.JSONField()
    # Explicit only.
    actor = models.CharField(max_length=20, choices=Actor, blank=True)
    quote = models.TextField(blank=True)
    # The explicit observations that an opinion rests on.
    premise_ids = models.JSONField(default=list)
    # For evidence, the key of a rubric criterion.
    criterion = models.CharField(max_length=200, blank=True)
    model = models.CharField(max_length=200)
    prompt_version = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["position", "id"]

    def __str__(self) -> str:
        return f"Observation {self.id}"


class ObservationFlag(models.Model):
    """A reviewer's word that an observation is wrong."""

    observation = models.ForeignKey(Observation, models.CASCADE, related_name="flags")
    enrollment = models.ForeignKey(Enrollment, models.CASCADE, related_name="observation_flags")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["observation", "author"], name="one_flag_per_reviewer")
        ]

    def __str__(self) -> str:
        return f"Flag on {self.observation_id}"


class Question(models.Model):
    """A reviewer's question and its answer. Only the person who asked sees it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    assessment = models.ForeignKey(Assessment, models.CASCADE, related_name="questions")
    # Null for a question across the assessment.
    enrollment = models.ForeignKey(Enrollment, models.CASCADE, null=True, related_name="questions")
    # All candidates whose data reached this question, if only through an earlier answer.
    concerns = models.ManyToManyField(Enrollment, related_name="questions_concerning")
    asked_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    thread = models.UUIDField(default=uuid.uuid4, db_index=True)
    asked_at = models.DateTimeField(default=timezone.now)
    text = models.TextField()
    queries = models.JSONField(default=list)
    sessions_searched = models.PositiveIntegerField(default=0)
    # What the reader should know of how the answer was made, such as a part left unsearched.
    notes = models.JSONField(default=list)
    answer = models.TextField(blank=True)
    supported = models.BooleanField(default=False)
    dropped_citations = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)
    model = models.CharField(max_length=200, blank=True)
    prompt_version = models.PositiveIntegerField(default=0)

    class Meta:
        ordering = ["asked_at", "id"]

    def __str__(self) -> str:
        return f"Question {self.id}"


class Excerpt(models.Model):
    """A passage that the model was given to answer a question from."""

    class Source(models.TextChoices):
        TURN = "turn"
        OBSERVATION = "observation"
        SUBMISSION = "submission"
        DOCUMENT = "document"

    question = models.ForeignKey(Question, models.CASCADE, related_name="excerpts")
    # Null for a document.
    enrollment = models.ForeignKey(Enrollment, models.CASCADE, null=True, related_name="excerpts")
    number = models.PositiveIntegerField()
    source = models.CharField(max_length=20, choices=Source)
    label = models.TextField()
    text = models.TextField()
    turn_ids = models.JSONField(default=list)
    # The answer's quotes from it that checked out. With none, it was not cited.
    quotes = models.JSONField(default=list)

    class Meta:
        ordering = ["number"]

    def __str__(self) -> str:
        return f"Excerpt {self.number}"


class PassageVector(models.Model):
    """An embedding, kept so that its text is paid for once."""

    assessment = models.ForeignKey(Assessment, models.CASCADE, related_name="+")
    # Null for a document, or a question across the assessment.
    enrollment = models.ForeignKey(Enrollment, models.CASCADE, null=True, related_name="+")
    # Of the model's name and the text.
    sha256 = models.CharField(max_length=64, db_index=True)
    # Little-endian 32-bit floats.
    vector = models.BinaryField()

    def __str__(self) -> str:
        return f"Vector {self.sha256[:12]}"
