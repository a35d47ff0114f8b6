from django.db import models

from assessments.models.enrollment import Enrollment
from proxy.models import Exchange


class Turn(models.Model):
    """One step of a session. Derived from exchanges, and can be rebuilt with the same id."""

    class Kind(models.TextChoices):
        PROMPT = "prompt"
        CONTEXT = "context"
        ANSWER = "answer"
        REASONING = "reasoning"
        EDIT = "edit"
        COMMAND = "command"
        LOCAL_COMMAND = "local_command"
        TOOL_CALL = "tool_call"
        TOOL_RESULT = "tool_result"
        SIDE_CALL = "side_call"

    class Signal(models.TextChoices):
        """What the person did here that a reviewer should not miss."""

        CORRECTION = "correction", "Corrected the agent"
        REFUSAL = "refusal", "Refused by the candidate"
        INTERRUPTION = "interruption", "Interrupted the agent"
        EDITED = "edited", "Edited an earlier prompt"
        REGENERATED = "regenerated", "Asked for another answer"
        APPROVAL = "approval", "Approved the plan"

    class Outcome(models.TextChoices):
        PASSED = "passed"
        FAILED = "failed"
        NOT_RUN = "not_run"
        UNCLEAR = "unclear"

    id = models.UUIDField(primary_key=True, editable=False)
    enrollment = models.ForeignKey(Enrollment, models.CASCADE, related_name="turns")
    exchange = models.ForeignKey(Exchange, models.CASCADE, related_name="turns")
    # Reading order within the enrollment, counted from 1 without gaps.
    sequence = models.PositiveIntegerField()
    # Tells parallel conversations apart, counted from 1.
    conversation = models.PositiveIntegerField(default=1)
    at = models.DateTimeField()
    kind = models.CharField(max_length=20, choices=Kind)
    # For an edit, its lines, each starting "+", "-", " " or "@@". For a command, the command line.
    text = models.TextField(blank=True)
    # A tool's name, the purpose of a side call, or a test run's tally.
    label = models.CharField(max_length=200, blank=True)
    signal = models.CharField(max_length=20, choices=Signal, blank=True)
    # History that a tool sent along, but that the gateway never saw produced.
    unseen = models.BooleanField(default=False)
    # An answer said on the way to a tool call, and so not the model's last word.
    interim = models.BooleanField(default=False)
    by_subagent = models.BooleanField(default=False)
    # Told by a hook in the candidate's tool, and not seen by the gateway.
    reported = models.BooleanField(default=False)
    # The prompt that led here.
    prompt_id = models.UUIDField(null=True)
    # For a tool result, the edit, command or tool call that it answers.
    call_turn_id = models.UUIDField(null=True)

    path = models.TextField(blank=True)
    # Whether an edit was applied, or a command run; null if unknown.
    applied = models.BooleanField(null=True)
    is_test = models.BooleanField(default=False)
    passed = models.BooleanField(null=True)
    # How a test run ended; empty for other turns, and until its result is seen.
    outcome = models.CharField(max_length=10, choices=Outcome, blank=True)
    parser_version = models.PositiveSmallIntegerField()
    # The `Derivation.revision` at which this row last changed, for pages that follow along.
    revision = models.PositiveIntegerField(default=0)

    class Meta:
        ordering = ["sequence"]
        indexes = [
            models.Index(fields=["enrollment", "sequence"]),
            models.Index(fields=["enrollment", "kind", "sequence"]),
            models.Index(fields=["enrollment", "revision"]),
        ]

    def __str__(self) -> str:
        return f"Turn {self.id}"


class Derivation(models.Model):
    """How far a session has been turned into turns, so that a new exchange starts from there."""

    enrollment = models.OneToOneField(
        Enrollment, models.CASCADE, primary_key=True, related_name="derivation"
    )
    # Rises with each write. A worker writes only if it is still what the worker read.
    revision = models.PositiveIntegerField(default=0)
    # Any but the current version means that the session must be derived anew.
    parser_version = models.PositiveSmallIntegerField(default=0)
    state = models.BinaryField(default=b"")
    # The ids of exchanges whose request has been read and whose reply has not.
    awaiting = models.JSONField(default=list)
    # Exchanges that arrive out of order cause no further rebuild before this time.
    rebuild_after = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Derivation {self.pk}"
