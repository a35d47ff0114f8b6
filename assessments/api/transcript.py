from typing import Any
from uuid import UUID

from django.db.models import BooleanField, ExpressionWrapper, Q, Value
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from assessments import access, masking
from assessments.api.permissions import IsStaff
from assessments.lib.errors import Refused
from assessments.models.turn import Turn


class TurnSerializer(serializers.ModelSerializer[Turn]):
    exchange = serializers.UUIDField(source="exchange_id")
    prompt = serializers.UUIDField(
        source="prompt_id", allow_null=True, help_text="The prompt that led here."
    )
    call = serializers.UUIDField(
        source="call_turn_id", allow_null=True, help_text="For a result, the turn that it answers."
    )
    outcome = serializers.CharField(
        help_text="How a test run ended: passed, failed, not_run or unclear. Otherwise empty."
    )
    before_start = serializers.BooleanField(
        help_text="Part of the connection check before Start, which no count includes."
    )

    class Meta:
        model = Turn
        fields = [
            "id",
            "sequence",
            "at",
            "kind",
            "text",
            "label",
            "signal",
            "path",
            "applied",
            "is_test",
            "passed",
            "outcome",
            "interim",
            "by_subagent",
            "unseen",
            "reported",
            "before_start",
            "conversation",
            "exchange",
            "prompt",
            "call",
        ]


class TranscriptView(GenericAPIView[Turn]):
    permission_classes = [IsStaff]
    serializer_class = TurnSerializer

    @extend_schema(
        summary="A candidate's transcript, oldest turn first",
        parameters=[OpenApiParameter("kind", str, many=True, enum=Turn.Kind.values)],
        responses=TurnSerializer(many=True),
    )
    def get(self, request: Request, id: UUID) -> Response:
        enrollment = access.open_session(request, id)
        turns = Turn.objects.filter(enrollment=enrollment)
        if kinds := request.query_params.getlist("kind"):
            if not set(kinds) <= set(Turn.Kind.values):
                raise Refused(f"A kind must be one of: {', '.join(Turn.Kind.values)}.")
            turns = turns.filter(kind__in=set(kinds))
        mask = masking.mask_for(access.staff_user(request), enrollment)
        started_at = enrollment.started_at
        early = (
            ExpressionWrapper(Q(at__lt=started_at), BooleanField()) if started_at else Value(True)
        )
        page = self.paginate_queryset(turns.annotate(before_start=early))
        rows: Any = TurnSerializer(page, many=True).data
        for row in rows:
            row.update({name: mask(row[name]) for name in ("text", "label", "path")})
        return self.get_paginated_response(rows)
