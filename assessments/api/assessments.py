from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ModelViewSet

from assessments import access
from assessments.api import fields
from assessments.api.permissions import StaffReadsAdminWrites
from assessments.api.resources import Resource, summarised
from assessments.authoring import editing
from assessments.enrollment.adjustments import check_can_review
from assessments.lib import validators
from assessments.models.assessment import Assessment
from assessments.submission.reflection import check_questions
from proxy.models import Upstream


class AssessmentSerializer(fields.Strict[Assessment], serializers.ModelSerializer[Assessment]):
    upstreams = serializers.SlugRelatedField(
        slug_field="name", queryset=Upstream.objects.all(), many=True, help_text="Providers' names."
    )
    models = fields.model_names(
        source="allowed_models", allow_empty=False, help_text='Globs. The default is ["*"].'
    )
    model_aliases = serializers.DictField(
        child=serializers.CharField(),
        required=False,
        validators=[validators.check_aliases],
        help_text="From the name that a tool sends to the real model.",
    )
    budget_usd = fields.optional_dollars("budget_micros")
    spend_cap_usd = fields.optional_dollars("spend_cap_micros")
    analysis_budget_usd = fields.optional_dollars("analysis_budget_micros")
    reviewers = fields.staff_by_email(required=False)
    starter_archive = serializers.CharField(
        source="starter_archive.file_name", read_only=True, allow_null=True
    )
    reflection_questions = serializers.ListField(
        child=serializers.CharField(),
        validators=[check_questions],
        required=False,
        help_text="Offered with the submission. Empty asks five general ones.",
    )

    class Meta:
        model = Assessment
        fields = [
            "id",
            "slug",
            "title",
            "brief",
            "rules",
            "starter_url",
            "starter_archive",
            "invitation_days",
            "duration_minutes",
            "allow_unrecorded",
            "record_workspace",
            "allow_cursor_hooks",
            "upstreams",
            "models",
            "model_aliases",
            "allow_web_search",
            "budget_usd",
            "budget_tokens",
            "spend_cap_usd",
            "requests_per_minute",
            "max_concurrent",
            "reviewers",
            "blind_review",
            "required_scorecards",
            "reflection_questions",
            "model_analysis",
            "analysis_budget_usd",
            "retention_days",
            "record_retention_days",
            "minimum_retention_days",
            "is_sample",
            "created_at",
        ]
        extra_kwargs = {
            "brief": {"help_text": "Markdown, shown from Start."},
            "rules": {"help_text": "On outside help and other AI. Part of the notice."},
            "invitation_days": {"help_text": "How long a candidate has to press Start."},
            "duration_minutes": {"help_text": "The time limit, from Start."},
            "record_workspace": {"help_text": "Take snapshots of the project. The notice says so."},
            "model_analysis": {"help_text": "Allow insights and the judge. The notice says so."},
            "retention_days": {"help_text": "For the content. Null takes the organisation's."},
            "record_retention_days": {"help_text": "For the name, consent, scores and decision."},
            "minimum_retention_days": {"help_text": "An erasure waits at least this long."},
        }

    @transaction.atomic
    def save(self, **kwargs: Any) -> Assessment:
        changed = list(self.validated_data) if self.instance else None
        before = self.instance.reviewers.all() if isinstance(self.instance, Assessment) else ()
        check_can_review(set(self.validated_data.get("reviewers", ())) - set(before))
        assessment = super().save(**kwargs)
        editing.assessment_saved(assessment, access.actor_of(self.context["request"]), changed)
        return assessment


class StarterSerializer(fields.Strict[Any]):
    file_name = serializers.CharField(max_length=200)
    content = fields.Base64(write_only=True, help_text="A zip, tar archive or git bundle.")


@summarised("an assessment", "assessments")
class Assessments(Resource, ModelViewSet[Assessment]):
    """Take-home tasks and their terms. A null limit means no limit."""

    queryset = Assessment.objects.none()
    serializer_class = AssessmentSerializer
    permission_classes = [StaffReadsAdminWrites]
    lookup_field = lookup_value_converter = "slug"

    def get_queryset(self) -> QuerySet[Assessment]:
        return (
            access.visible_assessments(access.staff_user(self.request))
            .select_related("starter_archive")
            .defer("starter_archive__data")
            .prefetch_related("upstreams", "reviewers")
        )

    def perform_destroy(self, instance: Assessment) -> None:
        editing.delete_assessment(instance, access.actor_of(self.request))

    @extend_schema(request=None, responses={201: AssessmentSerializer})
    @action(detail=True, methods=["post"])
    def copy(self, request: Request, **kwargs: Any) -> Response:
        """Make a new assessment with the same task and terms, and no candidates."""
        copy = editing.copy_assessment(self.get_object(), access.actor_of(request))
        return Response(self.get_serializer(copy).data, status=201)

    @action(detail=True, methods=["post"], serializer_class=StarterSerializer)
    def starter(self, request: Request, **kwargs: Any) -> Response:
        """Set the archive that candidates download once they start."""
        assessment, given = self.get_object(), self.checked_input()
        actor = access.actor_of(request)
        editing.set_starter(assessment, given["file_name"], given["content"], actor)
        return Response({"file_name": editing.starter_name(assessment)})

    @starter.mapping.delete
    def remove_starter(self, request: Request, **kwargs: Any) -> Response:
        """Remove the starter archive."""
        editing.remove_starter(self.get_object(), access.actor_of(request))
        return Response(status=204)
