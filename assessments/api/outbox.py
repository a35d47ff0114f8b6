"""Webhooks, and the logs of deliveries and mail."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ModelViewSet

from assessments import access, audit
from assessments.api import fields
from assessments.api.resources import Resource, summarised
from assessments.lib.errors import Conflict, Refused
from assessments.models.outbox import Delivery, Mail, Outgoing, Webhook
from assessments.outbox import admin_actions, webhooks

PROGRESS = ["status", "attempts", "last_error", "created_at", "due_at", "sent_at"]


class DeliverySerializer(serializers.ModelSerializer[Delivery]):
    class Meta:
        model = Delivery
        fields = ["id", "webhook", "enrollment", "event", "payload", "response_status", *PROGRESS]


class MailSerializer(serializers.ModelSerializer[Mail]):
    class Meta:
        model = Mail
        fields = ["id", "enrollment", "kind", "recipient", "subject", *PROGRESS]


class WebhookSerializer(fields.Strict[Webhook], serializers.ModelSerializer[Webhook]):
    events = serializers.ListField(
        child=serializers.ChoiceField(webhooks.EVENTS), required=False, help_text="Empty for all."
    )

    class Meta:
        model = Webhook
        fields = ["id", "format", "url", "description", "events", "is_active", "stopped_because"]
        extra_kwargs = {"url": {"help_text": "For Slack, replies show only the host."}}

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        stored = self.instance if isinstance(self.instance, Webhook) else Webhook()
        if attrs.keys() & {"url", "format"}:
            url, format_ = attrs.get("url", stored.url), attrs.get("format", stored.format)
            try:
                admin_actions.check_target(stored, url, format_)
            except Refused as refusal:
                raise serializers.ValidationError({"url": [str(refusal)]}) from None
        return attrs

    def create(self, validated_data: dict[str, Any]) -> Webhook:
        return self.update(Webhook(), validated_data)

    def update(self, instance: Webhook, validated_data: dict[str, Any]) -> Webhook:
        fields.apply(instance, validated_data)
        admin_actions.save_webhook(instance, access.actor_of(self.context["request"]))
        return instance


class WebhookWithSecretSerializer(WebhookSerializer):
    secret = serializers.CharField(read_only=True, help_text="Shown only in this reply.")

    class Meta(WebhookSerializer.Meta):
        fields = [*WebhookSerializer.Meta.fields, "secret"]


@summarised("a webhook", "webhooks")
class Webhooks(Resource, ModelViewSet[Webhook]):
    """Addresses that are told of each change of state: as Standard Webhooks, or in Slack."""

    queryset = Webhook.objects.all()

    def get_serializer_class(self) -> type[WebhookSerializer]:
        shows_secret = self.action in ("create", "replace_secret")
        return WebhookWithSecretSerializer if shows_secret else WebhookSerializer

    def perform_destroy(self, instance: Webhook) -> None:
        admin_actions.delete_webhook(instance, access.actor_of(self.request))

    @extend_schema(request=None, responses={202: DeliverySerializer})
    @action(detail=True, methods=["post"])
    def ping(self, request: Request, **kwargs: Any) -> Response:
        """Queue a test event. It is sent even if the webhook is switched off."""
        delivery = admin_actions.ping(self.get_object(), access.actor_of(request))
        return Response(DeliverySerializer(delivery).data, status=202)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"], url_path="replace-secret")
    def replace_secret(self, request: Request, **kwargs: Any) -> Response:
        """Sign with a new secret from now on."""
        webhook = self.get_object()
        admin_actions.replace_secret(webhook, access.actor_of(request))
        return Response(self.get_serializer(webhook).data)


class _LogFilter(serializers.Serializer[Any]):
    status = serializers.ChoiceField(Outgoing.Status.choices, required=False)
    enrollment = serializers.UUIDField(required=False)


@extend_schema_view(list=extend_schema(parameters=[_LogFilter]))
class Log(Resource, mixins.ListModelMixin, mixins.RetrieveModelMixin):
    def filter_queryset(self, queryset: QuerySet[Any, Any]) -> QuerySet[Any, Any]:
        return queryset.filter(**fields.checked(_LogFilter(data=self.request.query_params)))

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, **kwargs: Any) -> Response:
        """Try again now, with a fresh run of attempts."""
        row = self.get_object()
        if not self.queue_again(self.get_queryset().filter(pk=row.pk), access.actor_of(request)):
            raise Conflict(f"This is {row.status}, so there is nothing to retry.")
        row.refresh_from_db()
        return Response(self.get_serializer(row).data)

    def queue_again(self, rows: QuerySet[Any, Any], actor: audit.Actor) -> int:
        return admin_actions.retry(rows, actor)


class Deliveries(Log):
    """The log of webhook deliveries, newest first."""

    queryset = Delivery.objects.all()
    serializer_class = DeliverySerializer


class Mails(Log):
    """The log of mail, newest first."""

    queryset = Mail.objects.all()
    serializer_class = MailSerializer
