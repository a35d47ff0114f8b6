"""Comments, scorecards, the decision and feedback, as the API shows and takes them."""

from collections.abc import Callable
from typing import Any

from rest_framework import serializers

from assessments.api.fields import Strict
from assessments.models.enrollment import Decision
from assessments.models.review import (
    MAX_REMARK_CHARS,
    Level,
)
from assessments.review import scorecards


class RemarkField(serializers.CharField):
    """A colleague's words can name the candidate too."""

    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=MAX_REMARK_CHARS, **options)

    def to_representation(self, value: str) -> str:
        mask: Callable[[str], str] = self.context["mask"]
        return mask(value)


class TurnCommentSerializer(Strict[Any]):
    id = serializers.UUIDField(read_only=True)
    turn = serializers.UUIDField(source="turn_id")
    author = serializers.EmailField(source="author.email", read_only=True)
    text = RemarkField()
    written_at = serializers.DateTimeField(read_only=True)


class RatingSerializer(Strict[Any]):
    level = serializers.ChoiceField(Level.choices, allow_blank=True)
    note = RemarkField(allow_blank=True, default="")
    turns = serializers.ListField(
        child=serializers.UUIDField(),
        default=list,
        max_length=scorecards.MAX_CITATIONS,
        help_text="The turns cited as evidence.",
    )
    evidence = serializers.ListField(
        child=serializers.CharField(max_length=60),
        required=False,
        max_length=scorecards.MAX_CITATIONS,
        help_text="References to lines, snapshots and check results. Left as they are if absent.",
    )


class ScorecardSerializer(Strict[Any]):
    reviewer = serializers.EmailField(source="reviewer.email", read_only=True)
    ratings = serializers.DictField(child=RatingSerializer(), help_text="By criterion key.")
    note = RemarkField(allow_blank=True, default="")
    submit = serializers.BooleanField(write_only=True, default=False)
    score = serializers.FloatField(read_only=True, allow_null=True)
    result_score = serializers.FloatField(read_only=True, allow_null=True)
    process_score = serializers.FloatField(read_only=True, allow_null=True)
    submitted_at = serializers.DateTimeField(read_only=True, allow_null=True)
    revised_at = serializers.DateTimeField(read_only=True, allow_null=True)


class HiringDecisionSerializer(Strict[Any]):
    decision = serializers.ChoiceField(Decision.choices)
    decided_on = serializers.DateField(
        allow_null=True,
        default=None,
        help_text="If absent, today, or the date that the same decision already has.",
    )
    note = RemarkField(source="decision_note", allow_blank=True, default="")
    decided_by = serializers.EmailField(source="decided_by.email", read_only=True)
    override_reason = serializers.CharField(
        write_only=True,
        default="",
        allow_blank=True,
        max_length=250,
        help_text="Lets an admin decide before the required scorecards are in. It is logged.",
    )


class FeedbackSerializer(Strict[Any]):
    text = RemarkField(allow_blank=True, required=False, help_text="Left as it is if absent.")
    release = serializers.BooleanField(write_only=True, default=False)
    released_at = serializers.DateTimeField(read_only=True, allow_null=True)
