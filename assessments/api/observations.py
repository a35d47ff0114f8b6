"""A session's observations: listing, deriving and flagging them."""

from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from assessments import access, masking
from assessments.api.citations import CitedEvents, CitedTurns
from assessments.api.permissions import IsStaff
from assessments.insights import analysis, observations
from assessments.models.enrollment import Enrollment
from assessments.models.insights import Analysis, Observation
from assessments.transcript.derive import derive_turns

# How long "derive now" works before it hands the rest to the worker.
PATIENCE_SECONDS = 20


class ObservationSerializer(serializers.ModelSerializer[Observation]):
    turns = CitedTurns(source="turn_ids")
    events = CitedEvents(source="turn_ids")
    premises = serializers.ListField(source="premise_ids", child=serializers.UUIDField())
    flag_count = serializers.IntegerField(help_text="Reviewers who flagged it as wrong.")

    class Meta:
        model = Observation
        fields = [
            "id",
            "kind",
            "actor",
            "text",
            "quote",
            "turns",
            "events",
            "premises",
            "criterion",
            "flag_count",
            "model",
            "prompt_version",
            "created_at",
        ]


class AnalysisSerializer(serializers.Serializer[Any]):
    state = serializers.ChoiceField(["none", "running", "failed", "done"])
    error = serializers.CharField()
    dropped = serializers.DictField(
        child=serializers.IntegerField(), help_text="Claims that failed a check, by reason."
    )
    finished_at = serializers.DateTimeField(allow_null=True)


class ObservationPageSerializer(serializers.Serializer[Any]):
    results = ObservationSerializer(many=True)
    next = serializers.URLField(allow_null=True)
    analysis = AnalysisSerializer()


class ObservationsView(GenericAPIView[Observation]):
    permission_classes = [IsStaff]
    serializer_class = ObservationPageSerializer

    @extend_schema(
        operation_id="enrollments_observations_list",
        summary="Model-written observations. Opinion waits for the reviewer's own scorecard",
    )
    def get(self, request: Request, id: UUID) -> Response:
        return self._listed(request, access.open_session(request, id))

    @extend_schema(
        summary="Derive observations now. 202 if the worker has yet to finish",
        request=None,
        responses={200: ObservationPageSerializer, 202: ObservationPageSerializer},
    )
    def post(self, request: Request, id: UUID) -> Response:
        enrollment = access.open_session(request, id)
        derive_turns(enrollment)
        analysis.request_analysis(enrollment)
        analysis.run_or_await(enrollment.pk, seconds=PATIENCE_SECONDS)
        response = self._listed(request, access.open_session(request, id))
        if response.data["analysis"]["state"] == "running":
            analysis.wake_waiting()
            response.status_code = 202
        return response

    def _listed(self, request: Request, enrollment: Enrollment) -> Response:
        user = access.staff_user(request)
        mask = masking.mask_for(user, enrollment)
        page = self.paginate_queryset(observations.visible_observations(user, enrollment))
        rows: Any = ObservationSerializer(page, many=True).data
        for row in rows:
            row.update(text=mask(row["text"]), quote=mask(row["quote"]))
        response = self.get_paginated_response(rows)
        run = Analysis.objects.filter(enrollment=enrollment).first()
        known = run or Analysis()
        response.data["analysis"] = {
            "state": analysis.state_of(run),
            "error": known.error,
            "dropped": known.dropped,
            "finished_at": known.finished_at,
        }
        return response


class FlagView(GenericAPIView[Observation]):
    permission_classes = [IsStaff]

    @extend_schema(summary="Flag an observation as wrong", request=None, responses={204: None})
    def put(self, request: Request, id: UUID, observation_id: UUID) -> Response:
        return self._set(request, id, observation_id, wrong=True)

    @extend_schema(summary="Take back your flag", responses={204: None})
    def delete(self, request: Request, id: UUID, observation_id: UUID) -> Response:
        return self._set(request, id, observation_id, wrong=False)

    def _set(self, request: Request, id: UUID, observation_id: UUID, *, wrong: bool) -> Response:
        enrollment = access.open_session(request, id)
        visible = observations.visible_observations(access.staff_user(request), enrollment)
        observation = get_object_or_404(visible, pk=observation_id)
        observations.set_flag(observation, access.actor_of(request), wrong=wrong)
        return Response(status=204)
