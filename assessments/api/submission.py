from typing import Any
from uuid import UUID

from django.http import Http404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from assessments import access, masking
from assessments.api.permissions import IsStaff
from assessments.checks.changed_tests import changed_tests
from assessments.diffs.parser import text_lines
from assessments.models.enrollment import Enrollment
from assessments.models.submission import Submission
from assessments.review import similarity
from assessments.snapshots.projects import submission_tree
from assessments.submission.provenance import TracedFile, trace
from assessments.submission.submit import find_version

VERSION = OpenApiParameter("version", int, description="The default is the latest.")


class MatchedLineSerializer(serializers.Serializer[Any]):
    line = serializers.IntegerField(help_text="The line's number after the change.")
    turn = serializers.UUIDField(help_text="The turn in which the model wrote it.")
    prompt = serializers.UUIDField(allow_null=True, help_text="The prompt that led there.")


class SubmittedFileSerializer(serializers.Serializer[Any]):
    path = serializers.CharField()
    old_path = serializers.CharField()
    status = serializers.ChoiceField(["modified", "added", "deleted", "renamed", "copied"])
    added = serializers.IntegerField(allow_null=True, help_text="Null for a binary file.")
    removed = serializers.IntegerField(allow_null=True)
    matched = serializers.IntegerField(
        allow_null=True, help_text="Added lines that are matched to AI output."
    )
    matches = MatchedLineSerializer(many=True)


class SimilarSubmissionSerializer(serializers.Serializer[Any]):
    enrollment = serializers.UUIDField(source="enrollment_id")
    share = serializers.FloatField(help_text="From 0 to 1, of the smaller one's uncommon code.")


class SubmissionSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField()
    version = serializers.IntegerField()
    submitted_at = serializers.DateTimeField()
    late = serializers.BooleanField()
    automatic = serializers.BooleanField(
        help_text="Hermes took it from the last snapshot at the deadline."
    )
    snapshot = serializers.UUIDField(allow_null=True, help_text="That snapshot.")
    snapshot_received_at = serializers.DateTimeField(allow_null=True)
    superseded_at = serializers.DateTimeField(
        allow_null=True, help_text="When an automatic version stopped counting."
    )
    changed_tests = serializers.ListField(
        child=serializers.CharField(), help_text="The starter's tests that were changed or deleted."
    )
    altered = serializers.DictField(
        child=serializers.CharField(),
        help_text="By path, why the whole project is not exactly as the candidate had it.",
    )
    reflection = serializers.DictField(child=serializers.CharField())
    diff = serializers.CharField()
    files = SubmittedFileSerializer(many=True)
    similar_to = SimilarSubmissionSerializer(
        many=True, help_text="For the latest version. A pointer, and never an accusation."
    )


class SubmissionView(APIView):
    permission_classes = [IsStaff]

    @extend_schema(
        summary="A candidate's submission",
        parameters=[VERSION],
        responses=SubmissionSerializer,
    )
    def get(self, request: Request, id: UUID) -> Response:
        enrollment = access.open_session(request, id)
        submission = requested_version(request, enrollment)
        blind = masking.is_blind(access.staff_user(request), enrollment)
        similar = similarity.similar_to(access.staff_user(request), enrollment.assessment_id)
        is_latest = submission == find_version(enrollment, "")
        alike = {"similar_to": similar.get(enrollment.pk, []) if is_latest else []}
        return Response(SubmissionSerializer(_describe(submission, blind) | alike).data)


def requested_version(request: Request, enrollment: Enrollment) -> Submission:
    submission = find_version(enrollment, request.query_params.get("version", ""))
    if submission is None:
        raise Http404("There is no such submission.")
    return submission


def _describe(submission: Submission, blind: bool) -> dict[str, Any]:
    mask = masking.masker(submission.enrollment, blind=blind)
    return {
        "id": submission.pk,
        "version": submission.version,
        "submitted_at": submission.submitted_at,
        "late": submission.late,
        "automatic": submission.automatic,
        "snapshot": submission.snapshot_id,
        "snapshot_received_at": submission.snapshot and submission.snapshot.received_at,
        "superseded_at": submission.superseded_at,
        "changed_tests": [mask(test.path) for test in changed_tests(submission)],
        "altered": {mask(p): mask(why) for p, why in submission_tree(submission).altered.items()},
        "reflection": {key: mask(answer) for key, answer in submission.reflection.items()},
        "diff": mask("\n".join(text_lines(bytes(submission.diff))) + "\n"),
        "files": [
            {"path": mask(file.change.path), "old_path": mask(file.change.old_path)} | _counts(file)
            for file in trace(submission)
        ],
    }


def _counts(file: TracedFile) -> dict[str, Any]:
    return {
        "status": file.change.status,
        "added": file.change.added,
        "removed": file.change.removed,
        "matched": file.matched,
        "matches": [
            {"line": number, "turn": origin.turn_id, "prompt": origin.prompt_id}
            for number, origin in file.origins.items()
            if origin.by_model
        ],
    }
