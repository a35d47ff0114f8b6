"""The route to which the set-up script sends snapshots."""

from typing import Any

from django.db import OperationalError
from django.db.models import Max
from django.utils import timezone
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from assessments.api.me import CandidateView
from assessments.enrollment.standing import work_ended_at
from assessments.enrollment.terms import records_workspace
from assessments.snapshots import recording, uploads
from assessments.snapshots.blobs import KeyReplaced


class SnapshotLimitsSerializer(serializers.Serializer[Any]):
    file_bytes = serializers.IntegerField()
    project_bytes = serializers.IntegerField()
    files = serializers.IntegerField()


class SnapshotStatusSerializer(serializers.Serializer[Any]):
    now = serializers.DateTimeField(help_text="The server's clock. Send times corrected to it.")
    enabled = serializers.BooleanField(help_text="The accepted notice names snapshots.")
    accepts_from = serializers.DateTimeField(allow_null=True, help_text="Null before Start.")
    accepts_until = serializers.DateTimeField(allow_null=True, help_text="Null while work goes on.")
    count = serializers.IntegerField()
    last_received_at = serializers.DateTimeField(allow_null=True)
    limits = SnapshotLimitsSerializer()


class StoredRecordSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField()


class MySnapshots(CandidateView):
    @extend_schema(
        summary="Whether snapshots are taken, and within which limits",
        responses=SnapshotStatusSerializer,
    )
    def get(self, request: Request) -> Response:
        enrollment = self.enrollment
        snapshots = enrollment.snapshots.filter(is_start=False)
        status = {
            "enabled": records_workspace(enrollment),
            "accepts_from": enrollment.started_at,
            "accepts_until": work_ended_at(enrollment),
            "count": snapshots.count(),
            "last_received_at": snapshots.aggregate(last=Max("received_at"))["last"],
            "limits": {
                "file_bytes": uploads.MAX_FILE_BYTES,
                "project_bytes": uploads.MAX_PROJECT_BYTES,
                "files": uploads.MAX_FILES,
            },
            "now": timezone.now(),
        }
        return Response(SnapshotStatusSerializer(status).data)

    @extend_schema(
        summary="Send a snapshot, a test run or a time of watching",
        description="The manual's page on storage gives the format.",
        request={uploads.MEDIA_TYPE: OpenApiTypes.BINARY},
        responses={201: StoredRecordSerializer},
    )
    def post(self, request: Request) -> Response:
        try:
            recording.check_recording(self.enrollment)
            media_type = request.content_type.partition(";")[0]
            if media_type != uploads.MEDIA_TYPE:
                raise exceptions.UnsupportedMediaType(media_type)
            sent, contents = uploads.read_upload(request.body)
            return Response({"id": recording.record(self.enrollment, sent, contents)}, status=201)
        except recording.NotRecording as refusal:
            return Response({"detail": str(refusal)}, status=403)
        except recording.UnknownParent as refusal:
            return Response({"detail": str(refusal), "code": "unknown_parent"}, status=409)
        except uploads.OverLimit as refusal:
            return Response({"detail": str(refusal)}, status=413)
        except (KeyReplaced, OperationalError):
            busy = {"detail": "Hermes cannot store this just now. Send it again shortly."}
            return Response(busy, status=503, headers={"Retry-After": "10"})
