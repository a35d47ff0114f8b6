from typing import Any
from uuid import UUID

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
        blind = masking.is_blind(access.staff_user(request), enrollment)
        mask = masking.masker(enrollment, blind=blind)
        rows: Any = TurnSerializer(self.paginate_queryset(turns), many=True).data
        for row in rows:
            row.update({name: mask(row[name]) for name in ("text", "label", "path")})
        return self.get_paginated_response(rows)
