"""What the gateway recorded. Read-only, and each reading is audited."""

import json
import re
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.exceptions import APIException, PermissionDenied
from rest_framework.request import Request

from assessments import access, masking
from assessments.api import fields
from assessments.api.downloads import DownloadView
from assessments.api.permissions import IsStaff
from assessments.models.enrollment import Enrollment
from proxy.archive.bodies import DamagedBody, Direction, read_body
from proxy.models import Exchange

# One that is never closed is passed over whole, or each of its quotes would start a new search.
_JSON_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"?')
_TEXT_FIELDS = ("preview", "text", "error", "tool_calls", "tool", "model", "model_requested")


class ToolCallSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    arguments = serializers.JSONField()


class ExchangeSerializer(serializers.ModelSerializer[Exchange]):
    upstream = serializers.CharField(source="upstream_name")
    tool_calls = ToolCallSerializer(many=True)
    cost_usd = fields.Dollars(source="cost_micros", allow_null=True)
    price_assumed = serializers.BooleanField(read_only=True)

    class Meta:
        model = Exchange
        fields = [
            "id",
            "outcome",
            "status",
            "error",
            "upstream",
            "protocol",
            "operation",
            "streamed",
            "started_at",
            "first_byte_ms",
            "response_time_ms",
            "model_requested",
            "model",
            "tool",
            "preview",
            "text",
            "tool_calls",
            "input_tokens",
            "cached_input_tokens",
            "output_tokens",
            "usage_estimated",
            "cost_usd",
            "price_assumed",
        ]

    def to_representation(self, instance: Exchange) -> dict[str, Any]:
        shown = super().to_representation(instance)
        mask = self.context["mask"]
        shown |= {name: masking.mask_values(shown[name], mask) for name in _TEXT_FIELDS}
        return shown


class Exchanges(generics.ListAPIView[Exchange]):
    """A candidate's calls through the gateway, oldest first."""

    queryset = Exchange.objects.none()
    serializer_class = ExchangeSerializer
    permission_classes = [IsStaff]

    @cached_property
    def enrollment(self) -> Enrollment | None:
        """None once the content has been erased, which leaves an empty list to show."""
        visible = access.visible_enrollments(access.staff_user(self.request))
        if visible.filter(pk=self.kwargs["id"], content_erased_at__isnull=False).exists():
            return None
        return access.open_session(self.request, self.kwargs["id"])

    def get_queryset(self) -> QuerySet[Exchange]:
        if self.enrollment is None:
            return Exchange.objects.none()
        return Exchange.objects.filter(account=self.enrollment.account_id)

    def get_serializer(self, *args: Any, **kwargs: Any) -> serializers.BaseSerializer[Exchange]:
        if args and self.enrollment:
            kwargs["context"] = {
                "mask": masking.mask_for(access.staff_user(self.request), self.enrollment)
            }
        return super().get_serializer(*args, **kwargs)


class StoredBody(DownloadView):
    """The body as it crossed the gateway, but for secrets and, in a blind review, names."""

    permission_classes = [IsStaff]
    direction: Direction = "request"

    @extend_schema(responses={(200, "*/*"): OpenApiTypes.BINARY})
    def get(self, request: Request, id: UUID) -> HttpResponse:
        readable = access.readable_enrollments(access.staff_user(request))
        exchange = get_object_or_404(Exchange, pk=id, account__in=readable.values("account"))
        enrollment = access.open_session(request, exchange.account_id)
        if not exchange.bodies.filter(direction=self.direction).exists():
            raise Http404(f"No {self.direction} is stored: the exchange is {exchange.outcome}.")
        try:
            body = read_body(exchange, self.direction)
        except DamagedBody as damage:
            raise APIException(str(damage)) from None
        if masking.is_blind(access.staff_user(request), enrollment):
            mask = masking.masker(enrollment)
            if exchange.streamed and self.direction == "response":
                raise PermissionDenied(
                    "A stream splits names over its chunks, where a blind review cannot mask them. "
                    "The list of exchanges has this reply's text and tool calls."
                )
            body = mask(_mask_strings(body.decode(errors="replace"), mask)).encode()
        kind = (
            exchange.response_content_type if self.direction == "response" else "application/json"
        )
        known = [t for t in ("application/json", "text/event-stream") if kind.startswith(t)]
        return HttpResponse(body, content_type=known[0] if known else "application/octet-stream")


def _mask_strings(text: str, mask: masking.Mask) -> str:
    """Masks inside each JSON string, where escapes would hide a name from a plain search."""

    def replace(literal: re.Match[str]) -> str:
        try:
            plain = json.loads(literal[0])
        except ValueError:
            return literal[0]
        masked = mask(_mask_strings(plain, mask) if "\\" in plain else plain)
        return literal[0] if masked == plain else json.dumps(masked)

    return _JSON_STRING.sub(replace, text)
