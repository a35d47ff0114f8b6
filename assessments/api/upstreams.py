from typing import Any

from drf_spectacular.extensions import OpenApiSerializerExtension
from drf_spectacular.utils import Direction, extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ModelViewSet

from assessments import access
from assessments.api import fields
from assessments.api.resources import Resource, summarised
from assessments.lib import validators
from assessments.providers import presets, upstreams
from proxy.models import PriceOverride, Upstream


class _Secret(serializers.CharField):
    def to_internal_value(self, data: Any) -> str:
        return presets.tidy_secret(super().to_internal_value(data))


class UpstreamSerializer(fields.Strict[Upstream], serializers.ModelSerializer[Upstream]):
    base_url = serializers.CharField(
        required=False,
        max_length=500,
        validators=[validators.check_base_url],
        help_text="As that provider's SDK takes it. Left out, the service's usual address.",
    )
    api_key = _Secret(
        write_only=True,
        required=False,
        allow_blank=True,
        max_length=presets.MAX_SECRET_CHARS,
        validators=[validators.check_api_key],
        help_text="Stored encrypted, and never shown again. For a cloud, also credentials as JSON.",
    )
    has_key = serializers.SerializerMethodField()
    served_models = fields.model_names(help_text="Globs to send here. Empty takes any model.")
    model_map = serializers.DictField(
        child=serializers.CharField(),
        required=False,
        validators=[presets.check_model_map],
        help_text="From the name that tools use to the provider's own ID or deployment.",
    )
    allowed_betas = fields.model_names(help_text=presets.HELP["allowed_betas"])
    offered_models = serializers.ListField(child=serializers.CharField(), read_only=True)

    class Meta:
        model = Upstream
        fields = [
            "id",
            "name",
            "kind",
            "base_url",
            "api_key",
            "has_key",
            "served_models",
            "is_demo",
            "offered_models",
            *presets.HELP,
        ]
        extra_kwargs = {name: {"help_text": text} for name, text in presets.HELP.items()}

    def get_has_key(self, upstream: Upstream) -> bool:
        return bool(upstream.api_key_encrypted)

    def create(self, validated_data: dict[str, Any]) -> Upstream:
        return self.update(Upstream(), validated_data)

    def update(self, instance: Upstream, validated_data: dict[str, Any]) -> Upstream:
        key = validated_data.pop("api_key", None)
        changed = fields.apply(instance, validated_data) + ([] if key is None else ["api_key"])
        if problems := upstreams.complete_and_check(instance, key):
            raise serializers.ValidationError({name: [text] for name, text in problems.items()})
        upstreams.save_upstream(instance, access.actor_of(self.context["request"]), changed)
        return instance


class _UpstreamSchema(OpenApiSerializerExtension):  # type: ignore[no-untyped-call]
    """A request may leave the base URL out, but every response has it."""

    target_class = UpstreamSerializer

    def map_serializer(self, auto_schema: Any, direction: Direction) -> Any:
        schema = auto_schema._map_serializer(self.target, direction, bypass_extensions=True)
        if direction == "response":
            schema["required"] = sorted({*schema["required"], "base_url"})
        return schema


class ConnectionTestSerializer(fields.Strict[Any]):
    model = serializers.CharField(
        write_only=True,
        required=False,
        max_length=validators.MAX_MODEL_NAME_CHARS,
        help_text="Ask this model for a few tokens, which also shows that there is credit.",
    )
    ok = serializers.BooleanField(read_only=True)
    cause = serializers.CharField(read_only=True)
    message = serializers.CharField(read_only=True)
    models = serializers.ListField(child=serializers.CharField(), read_only=True)


@summarised("a provider", "providers")
class Upstreams(Resource, ModelViewSet[Upstream]):
    """Model providers, and the organisation's account at each."""

    queryset = Upstream.objects.all()
    serializer_class = UpstreamSerializer

    def perform_destroy(self, instance: Upstream) -> None:
        upstreams.delete_upstream(instance, access.actor_of(self.request))

    @extend_schema(description="Call the provider, and say what is wrong if anything is.")
    @action(detail=True, methods=["post"], serializer_class=ConnectionTestSerializer)
    def test(self, request: Request, **kwargs: Any) -> Response:
        diagnosis = upstreams.check_connection(self.get_object(), **self.checked_input())
        return Response(self.get_serializer(diagnosis).data)


class PriceSerializer(fields.Strict[PriceOverride], serializers.ModelSerializer[PriceOverride]):
    input_usd = fields.Dollars(source="input_micros")
    output_usd = fields.Dollars(source="output_micros")
    cache_read_usd = fields.optional_dollars("cache_read_micros")
    cache_write_usd = fields.optional_dollars("cache_write_micros")
    cache_write_1h_usd = fields.optional_dollars("cache_write_1h_micros")

    class Meta:
        model = PriceOverride
        fields = [
            "id",
            "model",
            "input_usd",
            "output_usd",
            "cache_read_usd",
            "cache_write_usd",
            "cache_write_1h_usd",
        ]

    def create(self, validated_data: dict[str, Any]) -> PriceOverride:
        return self.update(PriceOverride(), validated_data)

    def update(self, instance: PriceOverride, validated_data: dict[str, Any]) -> PriceOverride:
        changed = fields.apply(instance, validated_data)
        upstreams.save_price(instance, access.actor_of(self.context["request"]), changed)
        return instance


@summarised("a price", "prices")
class Prices(Resource, ModelViewSet[PriceOverride]):
    """Prices in dollars per million tokens, which take the place of the built-in ones."""

    queryset = PriceOverride.objects.all()
    serializer_class = PriceSerializer

    def perform_destroy(self, instance: PriceOverride) -> None:
        upstreams.delete_price(instance, access.actor_of(self.request))
