"""An assessment's own prompt, model and limits for the help assistant."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from assessments import access
from assessments.api import fields
from assessments.assistant import configuration
from assessments.lib import validators
from assessments.llm.prompts import MAX_PROMPT_CHARS
from assessments.models.assessment import Assessment
from assessments.models.assistant import AssistantSettings
from proxy.models import Upstream


class AssistantSettingsSerializer(
    fields.Strict[AssistantSettings], serializers.ModelSerializer[AssistantSettings]
):
    upstream = serializers.SlugRelatedField(
        slug_field="name",
        queryset=Upstream.objects.all(),
        allow_null=True,
        help_text="A provider's name. Null takes the site's assistant model.",
    )
    api_key = serializers.CharField(
        write_only=True,
        allow_blank=True,
        max_length=4000,
        validators=[validators.check_api_key],
        help_text="Used in place of that provider's key. Empty, or another provider, forgets it.",
    )
    has_key = serializers.BooleanField(source="api_key_encrypted", read_only=True)
    budget_usd = fields.Dollars(source="budget_micros", help_text="For each candidate.")

    class Meta:
        model = AssistantSettings
        fields = [
            "prompt",
            "upstream",
            "model",
            "api_key",
            "has_key",
            "context_tokens",
            "budget_usd",
            "budget_tokens",
            "messages_per_minute",
            "messages_per_day",
        ]
        extra_kwargs = {
            "prompt": {
                "max_length": MAX_PROMPT_CHARS,
                "help_text": "Empty takes the site's. It must name the three guard tags.",
            }
        }

    def validate_prompt(self, prompt: str) -> str:
        return configuration.own_prompt(prompt)


class AssistantSettingsView(GenericAPIView[AssistantSettings]):
    serializer_class = AssistantSettingsSerializer

    def get_object(self) -> AssistantSettings:
        return configuration.settings_of(get_object_or_404(Assessment, slug=self.kwargs["slug"]))

    @extend_schema(summary="An assessment's help assistant")
    def get(self, request: Request, **kwargs: Any) -> Response:
        return Response(self.get_serializer(self.get_object()).data)

    @extend_schema(summary="Change an assessment's help assistant")
    def patch(self, request: Request, **kwargs: Any) -> Response:
        settings = self.get_object()
        given = fields.checked(self.get_serializer(data=request.data, partial=True))
        changed = list(given)
        configuration.choose_model(
            settings,
            given.pop("upstream", settings.upstream),
            given.pop("model", settings.model),
            given.pop("api_key", None),
        )
        fields.apply(settings, given)
        configuration.save_settings(settings, access.actor_of(request), changed)
        return Response(self.get_serializer(settings).data)
