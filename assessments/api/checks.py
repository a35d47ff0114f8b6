"""Check results and moments, for staff."""

from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from assessments import access, masking
from assessments.api.permissions import IsStaff
from assessments.checks import moments, results, scheduling
from assessments.models.assessment import Assessment
from assessments.models.checks import CheckRun
from assessments.models.snapshots import Snapshot
from assessments.models.submission import Submission

OUTCOMES = ["passed", "failed", "error", "skipped", "missing", "not_run"]


class CheckedTestSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    outcome = serializers.ChoiceField(OUTCOMES, help_text="`missing`: not in the run's report.")
    message = serializers.CharField()
    starter = serializers.ChoiceField(OUTCOMES)
    solution = serializers.ChoiceField(OUTCOMES)


class CheckedRequirementSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    passed = serializers.IntegerField(allow_null=True)
    total = serializers.IntegerField()


class EarlierResultSerializer(serializers.Serializer[Any]):
    state = serializers.ChoiceField(CheckRun.State.values)
    passed = serializers.IntegerField(allow_null=True, help_text="Null unless the state is `done`.")
    total = serializers.IntegerField(allow_null=True, help_text="Null until the task's trial ends.")
    cause = serializers.ChoiceField(
        CheckRun.Cause.values, allow_blank=True, help_text="Why it could not run."
    )
    explanation = serializers.CharField()
    task_version = serializers.IntegerField()
    finished_at = serializers.DateTimeField(allow_null=True)
    requirements = CheckedRequirementSerializer(many=True)


class CheckResultSerializer(EarlierResultSerializer):
    version = serializers.IntegerField(allow_null=True, help_text="The submission's version.")
    snapshot = serializers.UUIDField(allow_null=True)
    tests = CheckedTestSerializer(many=True)
    earlier = EarlierResultSerializer(
        many=True, help_text="A version's results from before the checks were run again."
    )


class MomentSerializer(serializers.Serializer[Any]):
    kind = serializers.ChoiceField(list(moments.WEIGHTS))
    at = serializers.DateTimeField()
    text = serializers.CharField()
    turn = serializers.UUIDField(source="turn_id", allow_null=True)
    snapshot = serializers.UUIDField(source="snapshot_id", allow_null=True)
    prompt = serializers.UUIDField(source="prompt_id", allow_null=True)


class ChecksView(GenericAPIView[Any]):
    permission_classes = [IsStaff]
    serializer_class = CheckResultSerializer

    @extend_schema(
        summary="The checks on each version, then on each snapshot that was checked",
        responses=CheckResultSerializer(many=True),
    )
    def get(self, request: Request, id: UUID) -> Response:
        enrollment = access.open_session(request, id)
        mask = masking.mask_for(access.staff_user(request), enrollment)
        subjects: Any = results.checked(enrollment)
        page: Any = self.paginate_queryset(subjects)
        rows = [
            vars(result) | _about(subject, mask)
            for subject, result in zip(page, results.for_each(enrollment, page, mask), strict=False)
        ]
        return self.get_paginated_response(CheckResultSerializer(rows, many=True).data)


def _about(subject: Submission | Snapshot, mask: masking.Mask) -> dict[str, Any]:
    if isinstance(subject, Snapshot):
        return {"version": None, "snapshot": subject.pk, "earlier": []}
    return {"version": subject.version, "snapshot": None, "earlier": results.earlier(subject, mask)}


class MomentsView(GenericAPIView[Any]):
    permission_classes = [IsStaff]
    serializer_class = MomentSerializer

    @extend_schema(
        summary="What is worth a look in a session, found by rules, oldest first",
        responses=MomentSerializer(many=True),
    )
    def get(self, request: Request, id: UUID) -> Response:
        enrollment = access.open_session(request, id)
        mask = masking.mask_for(access.staff_user(request), enrollment)
        found: Any = moments.moments(enrollment, mask)
        page: Any = self.paginate_queryset(found)
        return self.get_paginated_response(MomentSerializer(page, many=True).data)


class RunAgainView(APIView):
    @extend_schema(
        summary="Run the trial and every candidate's checks again, keeping the earlier results",
        request=None,
        responses={
            202: inline_serializer("ChecksQueued", {"candidates": serializers.IntegerField()})
        },
    )
    def post(self, request: Request, slug: str) -> Response:
        assessment = get_object_or_404(Assessment, slug=slug)
        count = scheduling.run_again(assessment, access.actor_of(request))
        return Response({"candidates": count}, status=202)
