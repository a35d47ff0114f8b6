"""Applicant-tracking systems: their settings, their logs, and the route that they call."""

from typing import Any
from uuid import UUID

from django.db.models import F, QuerySet
from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ModelViewSet

from assessments import access, audit
from assessments.api import fields
from assessments.api.outbox import PROGRESS, Log
from assessments.api.resources import Resource, summarised
from assessments.integrations import admin_actions, receiving
from assessments.integrations.registry import SYSTEMS
from assessments.lib.errors import Refused
from assessments.models.assessment import Assessment
from assessments.models.integrations import (
    MAX_ID_CHARS,
    ApplicationEvent,
    ApplicationNote,
    Integration,
)
from proxy.encryption import UnreadableSecret

MAX_RULES = 500


@csrf_exempt
@require_POST
def webhook(request: HttpRequest, id: UUID) -> JsonResponse:
    """Not a DRF view: the signature covers the exact bytes, and nothing is parsed before it."""
    if not (integration := Integration.objects.filter(pk=id).first()):
        return JsonResponse({"detail": "There is no such integration."}, status=404)
    body = request.read(receiving.MAX_BODY_BYTES + 1)
    if len(body) > receiving.MAX_BODY_BYTES:
        return JsonResponse({"detail": "The request is too large."}, status=413)
    try:
        receiving.receive(integration, request.headers, body)
    except receiving.BadSignature:
        return JsonResponse({"detail": "The signature does not match the secret."}, status=401)
    except Refused as refusal:
        return JsonResponse({"detail": str(refusal)}, status=400)
    except UnreadableSecret as error:
        return JsonResponse({"detail": str(error)}, status=503)
    return JsonResponse({"detail": "Received."})


def _secret(help_text: str, *, required: bool = False) -> serializers.CharField:
    return serializers.CharField(
        write_only=True,
        required=required,
        max_length=admin_actions.MAX_SECRET_CHARS,
        help_text=f"{help_text} Stored encrypted.",
    )


def _address() -> serializers.CharField:
    return serializers.CharField(
        required=False,
        allow_blank=True,
        max_length=200,
        help_text="A scheme and a host. Left out, the system's usual address.",
    )


class StageRuleSerializer(fields.Strict[Any]):
    job = serializers.CharField(max_length=MAX_ID_CHARS, help_text="The system's id.")
    stage = serializers.CharField(max_length=MAX_ID_CHARS, help_text="The system's id.")
    assessment = serializers.SlugRelatedField(slug_field="slug", queryset=Assessment.objects.all())

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        # PATCH would let a rule leave fields out.
        if missing := self.fields.keys() - attrs.keys():
            raise serializers.ValidationError(dict.fromkeys(missing, "This field is required."))
        return attrs


class IntegrationSerializer(fields.Strict[Integration]):
    id = serializers.UUIDField(read_only=True)
    kind = serializers.ChoiceField(list(SYSTEMS))
    webhook_url = serializers.SerializerMethodField(help_text="Give this to the system.")
    webhook_secret = _secret("What the system signs its webhooks with.", required=True)
    rules = StageRuleSerializer(
        many=True,
        required=False,
        max_length=MAX_RULES,  # type: ignore[call-arg]
        help_text="Replaces all the rules.",
    )
    api_base_url = _address()
    auth_base_url = _address()
    last_heard_at = serializers.DateTimeField(read_only=True, allow_null=True)

    def get_fields(self) -> dict[str, Any]:
        credentials = {
            name: _secret(f"For {kind.title()}.")
            for kind, system in SYSTEMS.items()
            for name in system.credentials
        }
        return {**super().get_fields(), **credentials}

    def get_webhook_url(self, integration: Integration) -> str:
        return admin_actions.webhook_url(integration)

    def create(self, validated_data: dict[str, Any]) -> Integration:
        return self.update(Integration(kind=validated_data["kind"]), validated_data)

    def update(self, instance: Integration, validated_data: dict[str, Any]) -> Integration:
        if validated_data.get("kind", instance.kind) != instance.kind:
            raise serializers.ValidationError({"kind": ["Add another integration instead."]})
        admin_actions.save(instance, validated_data, access.actor_of(self.context["request"]))
        return instance


class IntegrationTestSerializer(serializers.Serializer[Integration]):
    ok = serializers.BooleanField(source="test_passed")
    message = serializers.CharField(source="test_message")


@summarised("an integration", "integrations")
class Integrations(Resource, ModelViewSet[Integration]):
    """Applicant-tracking systems whose stage changes enrol candidates."""

    queryset = Integration.objects.prefetch_related("rules__assessment")
    serializer_class = IntegrationSerializer

    def perform_destroy(self, instance: Integration) -> None:
        admin_actions.delete(instance, access.actor_of(self.request))

    @extend_schema(request=None)
    @action(detail=True, methods=["post"], serializer_class=IntegrationTestSerializer)
    def test(self, request: Request, **kwargs: Any) -> Response:
        """Call the system with the credentials, and say what is wrong if anything is."""
        integration = self.get_object()
        admin_actions.test(integration, access.actor_of(request))
        return Response(self.get_serializer(integration).data)


class ApplicationEventSerializer(serializers.ModelSerializer[ApplicationEvent]):
    class Meta:
        model = ApplicationEvent
        fields = [
            "id",
            "integration",
            "enrollment",
            "action",
            "external_id",
            "job",
            "job_name",
            "stage",
            "stage_name",
            "outcome",
            *PROGRESS,
        ]


class ApplicationNoteSerializer(serializers.ModelSerializer[ApplicationNote]):
    integration = serializers.UUIDField(source="application.integration_id")
    enrollment = serializers.UUIDField(source="application.enrollment_id")

    class Meta:
        model = ApplicationNote
        fields = ["id", "integration", "enrollment", "state", "text", *PROGRESS]


class Events(Log):
    """The log of webhooks from applicant-tracking systems, newest first. `sent` means done."""

    queryset = ApplicationEvent.objects.all()
    serializer_class = ApplicationEventSerializer

    def queue_again(self, rows: QuerySet[Any, Any], actor: audit.Actor) -> int:
        return admin_actions.retry_events(rows.get().integration, rows, actor)


class Notes(Log):
    """The log of notes written to applicant-tracking systems, newest first."""

    queryset = ApplicationNote.objects.select_related("application").alias(
        enrollment=F("application__enrollment")
    )
    serializer_class = ApplicationNoteSerializer
