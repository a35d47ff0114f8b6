"""The shapes of the judge's requests and replies."""

import re
from typing import Any

from rest_framework import serializers

from assessments.api.fields import Dollars, Strict
from assessments.api.submission_input import DiffField
from assessments.judge.entries import MAX_ENTRIES
from assessments.judge.plans import MAX_RUBRIC_CHARS, MAX_TASK_CHARS
from assessments.models.assessment import Assessment
from assessments.models.judge import Judgement


def _text(**options: Any) -> serializers.CharField:
    return serializers.CharField(allow_blank=True, trim_whitespace=False, **options)


def _texts(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), **options)


class FileVersionsSerializer(Strict[Any]):
    before = _text(required=False, allow_null=True)
    after = _text(required=False, allow_null=True)


class EntrySerializer(Strict[Any]):
    id = serializers.CharField(
        max_length=200, trim_whitespace=False, help_text="Your name for it. No model sees it."
    )
    diff = DiffField()
    files = serializers.DictField(
        child=FileVersionsSerializer(),
        required=False,
        allow_null=True,
        help_text="Whole files by path, for the judge to open.",
    )

    def validate_id(self, value: str) -> str:
        if not value.strip() or re.search(r"[\r\n]", value):
            raise serializers.ValidationError("An id is one line of text.")
        return value


class CapsSerializer(Strict[Any]):
    cap_usd = Dollars(
        source="cap_micros",
        required=False,
        allow_null=True,
        help_text="The default is three times the estimate, and at least $1.",
    )
    cap_tokens = serializers.IntegerField(
        required=False, allow_null=True, min_value=0, max_value=10**15
    )


class LateEntriesSerializer(CapsSerializer):
    entries = serializers.ListField(
        child=EntrySerializer(),
        required=False,
        help_text="Leave out for an assessment, whose new submissions are added.",
    )

    def to_internal_value(self, data: Any) -> Any:
        # A list's own limit is checked only after every item has been.
        if isinstance(entries := data.get("entries"), list) and len(entries) > MAX_ENTRIES:
            problem = f"A judgement takes at most {MAX_ENTRIES} entries."
            raise serializers.ValidationError({"entries": [problem]})
        return super().to_internal_value(data)


class NewJudgementSerializer(LateEntriesSerializer):
    task = serializers.CharField(required=False, max_length=MAX_TASK_CHARS)
    rubric = _text(required=False, max_length=MAX_RUBRIC_CHARS)
    assessment = serializers.SlugRelatedField(
        slug_field="slug",
        queryset=Assessment.objects.all(),
        required=False,
        help_text="In place of task, rubric and entries: judge this assessment's submissions.",
    )
    screening = serializers.BooleanField(
        default=True, help_text="Set aside empty, unparsable and generated-only patches."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "assessment" in attrs:
            wrong = attrs.keys() & {"task", "rubric", "entries"}
            problem = "Leave this out: the assessment supplies it."
        else:
            wrong, problem = {"task", "entries"} - attrs.keys(), "This field is required."
        if wrong:
            raise serializers.ValidationError({name: [problem] for name in sorted(wrong)})
        return attrs


class SetAsideSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    reason = serializers.CharField()


class EstimateSerializer(serializers.Serializer[Any]):
    comparisons = serializers.IntegerField(help_text="At most this many.")
    tokens = serializers.IntegerField()
    usd = Dollars(source="micros", allow_null=True, help_text="Null if the model has no price.")
    default_cap_usd = Dollars(source="default_cap_micros")
    default_cap_tokens = serializers.IntegerField()


class ProgressSerializer(serializers.Serializer[Any]):
    done = serializers.IntegerField()
    total = serializers.IntegerField(help_text="An upper bound until the last round is drawn.")


class JudgementCostSerializer(serializers.Serializer[Any]):
    estimate_usd = Dollars(source="estimate_micros", allow_null=True)
    estimate_tokens = serializers.IntegerField()
    cap_usd = Dollars(source="cap_micros")
    cap_tokens = serializers.IntegerField()
    spent_usd = Dollars(source="spent_micros")
    spent_tokens = serializers.IntegerField()


class JudgementStatusSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField()
    assessment = serializers.CharField(allow_null=True)
    state = serializers.ChoiceField(Judgement.State.values)
    error = serializers.CharField()
    progress = ProgressSerializer()
    cost = JudgementCostSerializer()
    created_at = serializers.DateTimeField()
    finished_at = serializers.DateTimeField(allow_null=True)


class PlaceSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    solution = serializers.IntegerField(help_text="Its number in the reasoning.")
    rank = serializers.IntegerField()
    best_rank = serializers.IntegerField(help_text="With worst_rank, a 90% interval.")
    worst_rank = serializers.IntegerField()
    strength = serializers.FloatField(help_text="Bradley-Terry, in log odds.")
    standard_error = serializers.FloatField()
    chance_best = serializers.FloatField()
    won = serializers.IntegerField()
    tied = serializers.IntegerField()
    lost = serializers.IntegerField()
    identical_to = _texts()
    cuts = _texts(help_text="What the judge was not shown of this patch.")
    questions = _texts(help_text="For the interview.")
    scorecard_mean = serializers.FloatField(allow_null=True)


class FlagSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    passages = _texts(help_text="Text in the diff that addresses the judge.")


class OrderAgreementSerializer(serializers.Serializer[Any]):
    agreed = serializers.IntegerField()
    pairs = serializers.IntegerField()
    no_verdict = serializers.IntegerField(help_text="Calls whose reply could not be read.")


class ScorecardAgreementSerializer(serializers.Serializer[Any]):
    candidates = serializers.IntegerField()
    correlation = serializers.FloatField(allow_null=True, help_text="Spearman's.")


class JudgementSerializer(JudgementStatusSerializer):
    advisory = serializers.CharField()
    winner = serializers.CharField(allow_null=True, help_text="An entry's id; null if undecided.")
    ranking = PlaceSerializer(many=True)
    set_aside = SetAsideSerializer(many=True)
    flags = FlagSerializer(many=True)
    reasoning = serializers.CharField(help_text="A summary, a --- line and a justification.")
    reasoning_by_model = serializers.BooleanField()
    reasoning_problem = serializers.CharField(help_text="Why a plain account stands in.")
    order_agreement = OrderAgreementSerializer()
    scorecard_agreement = ScorecardAgreementSerializer(allow_null=True)


class ComparisonSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField()
    first = serializers.CharField(help_text="The entry shown as patch A.")
    second = serializers.CharField(help_text="The entry shown as patch B.")
    chose = serializers.CharField(allow_null=True)
    reflection = serializers.DictField()
    tools_used = _texts()
    model = serializers.CharField()
    prompt_version = serializers.IntegerField()
