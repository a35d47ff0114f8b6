from typing import Any
from uuid import UUID

from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from assessments import access
from assessments.api.downloads import DownloadView
from assessments.api.fields import Strict, checked
from assessments.models.audit import AuditEntry
from assessments.models.enrollment import Enrollment
from assessments.models.retention import MAX_REQUEST_CHARS, ErasureReceipt, RightsRequest, Scope
from assessments.privacy import requests
from assessments.privacy.audit_log import AuditFilter
from assessments.privacy.export import export_response


class ErasureReceiptSerializer(serializers.ModelSerializer[ErasureReceipt]):
    counts = serializers.DictField(child=serializers.IntegerField(), allow_null=True)

    class Meta:
        model = ErasureReceipt
        fields = [
            "id",
            "enrollment",
            "scope",
            "cause",
            "counts",
            "begun_at",
            "deleted_at",
            "finished_at",
        ]


class EraseSerializer(Strict[Any]):
    scope = serializers.ChoiceField(Scope.choices, default=Scope.RECORD)


class WaitingSerializer(serializers.Serializer[Any]):
    detail = serializers.CharField()


class RightsRequestSerializer(serializers.ModelSerializer[RightsRequest]):
    class Meta:
        model = RightsRequest
        fields = ["id", "enrollment", "kind", "text", "asked_at", "due_at", "answer", "answered_at"]


class RequestAnswerSerializer(Strict[Any]):
    answer = serializers.CharField(max_length=MAX_REQUEST_CHARS)


class AuditEntrySerializer(serializers.ModelSerializer[AuditEntry]):
    staff = serializers.EmailField(source="user.email", allow_null=True)

    class Meta:
        model = AuditEntry
        fields = ["id", "at", "staff", "channel", "action", "enrollment", "detail"]


class ExportView(DownloadView):
    @extend_schema(
        summary="Download all that is held about a candidate.",
        responses={(200, "application/zip"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request, id: UUID) -> StreamingHttpResponse:
        enrollment = get_object_or_404(Enrollment, pk=id)
        return export_response(request, enrollment, access.actor_of(request))


class EraseView(APIView):
    @extend_schema(
        summary="Erase a candidate.",
        description="Access ends at once. Until the receipt has `finished_at`, the worker is still "
        "at it. 409 under a legal hold. Inside a minimum period, 202: access is restricted "
        "now, and erasure follows at its end.",
        request=EraseSerializer,
        responses={200: ErasureReceiptSerializer, 202: WaitingSerializer, 409: WaitingSerializer},
    )
    def post(self, request: Request, id: UUID) -> Response:
        enrollment = get_object_or_404(Enrollment, pk=id)
        scope = checked(EraseSerializer(data=request.data))["scope"]
        if receipt := requests.erase(enrollment, access.actor_of(request), scope):
            return Response(ErasureReceiptSerializer(receipt).data)
        return Response({"detail": requests.why_erasure_waits(enrollment)}, status=202)


@extend_schema(summary="List erasure receipts, newest first.")
class ReceiptsView(ListAPIView[ErasureReceipt]):
    serializer_class = ErasureReceiptSerializer
    queryset = ErasureReceipt.objects.all()


@extend_schema(summary="List candidates' requests, soonest due first.")
class RequestsView(ListAPIView[RightsRequest]):
    serializer_class = RightsRequestSerializer
    queryset = RightsRequest.objects.all()


class AnswerView(APIView):
    @extend_schema(
        summary="Answer a request for a correction or a second look.",
        request=RequestAnswerSerializer,
        responses=RightsRequestSerializer,
    )
    def post(self, request: Request, id: UUID) -> Response:
        asked = get_object_or_404(RightsRequest, pk=id)
        text = checked(RequestAnswerSerializer(data=request.data))["answer"]
        requests.answer(asked, text, access.actor_of(request))
        return Response(RightsRequestSerializer(asked).data)


@extend_schema(
    summary="List the audit log, newest first.",
    parameters=[
        OpenApiParameter("candidate", OpenApiTypes.UUID),
        OpenApiParameter("staff", OpenApiTypes.EMAIL),
        OpenApiParameter("action", str),
        OpenApiParameter("channel", str, enum=AuditEntry.Channel.values),
        OpenApiParameter("since", OpenApiTypes.DATE),
        OpenApiParameter("until", OpenApiTypes.DATE),
    ],
)
class AuditView(ListAPIView[AuditEntry]):
    serializer_class = AuditEntrySerializer

    def get_queryset(self) -> Any:
        wanted = AuditFilter(self.request.query_params)
        if not wanted.is_valid():
            raise serializers.ValidationError(
                {name: list(map(str, e)) for name, e in wanted.errors.items()}
            )
        return wanted.entries().select_related("user")
