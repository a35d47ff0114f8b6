"""Snapshots and whole projects, for staff."""

from typing import Any
from uuid import UUID

from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from assessments import access, masking
from assessments.api.downloads import DownloadView
from assessments.api.permissions import IsStaff
from assessments.api.submission import VERSION, requested_version
from assessments.code_view.archive import project_download
from assessments.models.snapshots import Snapshot, SnapshotChange
from assessments.snapshots import history
from assessments.snapshots.projects import snapshot_project, submission_tree

_ZIP = {(200, "application/zip"): OpenApiTypes.BINARY}


class SnapshotFileSerializer(serializers.ModelSerializer[SnapshotChange]):
    origin = serializers.CharField(help_text="`agent`, `outside` or `mixed`.")
    turn = serializers.UUIDField(source="turn_id", allow_null=True)
    prompt = serializers.UUIDField(source="prompt_id", allow_null=True)

    class Meta:
        model = SnapshotChange
        fields = ["path", "old_path", "status", "added", "removed", "origin", "turn", "prompt"]
        extra_kwargs = {"added": {"help_text": "Null for a binary file."}}


class SnapshotCommitSerializer(serializers.Serializer[Any]):
    message = serializers.CharField()


class LeftOutSerializer(serializers.Serializer[Any]):
    path = serializers.CharField()
    reason = serializers.CharField()


class SnapshotSerializer(serializers.ModelSerializer[Snapshot]):
    commit = SnapshotCommitSerializer(allow_null=True)
    files = SnapshotFileSerializer(
        source="changes", many=True, help_text="Changed since the one before."
    )
    after_gap = serializers.BooleanField(help_text="The script was not running just before it.")
    left_out = LeftOutSerializer(many=True)

    class Meta:
        model = Snapshot
        fields = [
            "id",
            "number",
            "taken_at",
            "received_at",
            "worktree",
            "commit",
            "files",
            "after_gap",
            "left_out",
        ]


class SnapshotsView(GenericAPIView[Snapshot]):
    permission_classes = [IsStaff]
    serializer_class = SnapshotSerializer

    @extend_schema(
        summary="A candidate's snapshots, oldest first, without the starting point",
        responses=SnapshotSerializer(many=True),
    )
    def get(self, request: Request, id: UUID) -> Response:
        enrollment = access.open_session(request, id)
        page = self.paginate_queryset(history.steps(enrollment).prefetch_related("changes"))
        mask = masking.mask_for(access.staff_user(request), enrollment)
        rows: Any = SnapshotSerializer(page, many=True).data
        for row in rows:
            for part in (row, row["commit"] or {}, *row["files"], *row["left_out"]):
                for name in part.keys() & {"worktree", "message", "path", "old_path"}:
                    part[name] = mask(part[name])
        return self.get_paginated_response(rows)


class SnapshotArchiveView(DownloadView):
    permission_classes = [IsStaff]

    @extend_schema(summary="The whole project at a snapshot, as a zip", responses=_ZIP)
    def get(self, request: Request, id: UUID, snapshot_id: UUID) -> StreamingHttpResponse:
        enrollment = access.open_session(request, id)
        snapshot = get_object_or_404(enrollment.snapshots, pk=snapshot_id)
        name = f"{id.hex[:6]}-snapshot-{snapshot.pk.hex[:6]}.zip"
        tree = snapshot_project(snapshot)
        return project_download(request, enrollment, tree, what="snapshot", name=name)


class SubmissionArchiveView(DownloadView):
    permission_classes = [IsStaff]

    @extend_schema(
        summary="The whole submitted project, as a zip",
        description="The submission's `altered` names any file that is not as it was sent.",
        parameters=[VERSION],
        responses=_ZIP,
    )
    def get(self, request: Request, id: UUID) -> StreamingHttpResponse:
        enrollment = access.open_session(request, id)
        submission = requested_version(request, enrollment)
        name = f"{id.hex[:6]}-submission-{submission.version}.zip"
        tree = submission_tree(submission)
        return project_download(request, enrollment, tree, what="submission", name=name)
