import asyncio
import json
from collections.abc import AsyncIterator
from typing import Any
from uuid import UUID

from asgiref.sync import sync_to_async
from django.db import connection
from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.decorators import action
from rest_framework.exceptions import PermissionDenied
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response

from assessments import access
from assessments.api import judge_serializers as shapes
from assessments.api.permissions import StaffReadsAdminWrites
from assessments.api.resources import Resource
from assessments.api.submission_input import DiffJSONParser
from assessments.judge import plans, privacy, reports, results, runs
from assessments.judge.entries import Entrant
from assessments.judge.standings import Standings
from assessments.lib.errors import Refused
from assessments.models.judge import Judgement
from assessments.models.staff import User

POLL_SECONDS = 0.5
# Proxies close a stream that stays silent.
POLLS_PER_KEEP_ALIVE = 30

Status = shapes.JudgementStatusSerializer


class EventStreamRenderer(JSONRenderer):
    """Lets a client ask for events. Only refusals pass through it."""

    media_type = "text/event-stream"
    format = "events"


class Judgements(Resource):
    permission_classes = [StaffReadsAdminWrites]
    parser_classes = [DiffJSONParser]
    queryset = Judgement.objects.none()
    serializer_class = shapes.NewJudgementSerializer

    def get_queryset(self) -> QuerySet[Judgement]:
        visible = results.visible_judgements(access.staff_user(self.request))
        return visible.select_related("assessment").defer("assessment__brief")

    @extend_schema(
        summary="List judgements",
        parameters=[OpenApiParameter("assessment", str, description="A slug.")],
        responses=Status(many=True),
    )
    def list(self, request: Request) -> Response:
        judgements = self.get_queryset().defer("task", "rubric")
        if slug := request.query_params.get("assessment"):
            judgements = judgements.filter(assessment__slug=slug)
        page = self.paginate_queryset(judgements) or []
        return self.get_paginated_response([_status(judgement) for judgement in page])

    @extend_schema(summary="Start a judgement", responses={201: Status})
    def create(self, request: Request) -> Response:
        asked = self.checked_input()
        judgement = runs.start(_plan(asked), actor=access.actor_of(request), **_caps(asked))
        return Response(_status(judgement), status=201)

    @extend_schema(
        summary="Price a judgement without starting it", responses=shapes.EstimateSerializer
    )
    @action(detail=False, methods=["post"])
    def estimate(self, request: Request) -> Response:
        return Response(shapes.EstimateSerializer(_plan(self.checked_input()).estimate).data)

    @extend_schema(
        summary="A judgement's progress and result", responses=shapes.JudgementSerializer
    )
    def retrieve(self, request: Request, id: UUID) -> Response:
        return Response(_result(access.staff_user(request), self._open()))

    @extend_schema(summary="Delete a judgement and its posted diffs", responses={204: None})
    def destroy(self, request: Request, id: UUID) -> Response:
        privacy.delete_judgement(self.get_object(), access.actor_of(request))
        return Response(status=204)

    @extend_schema(
        summary="Follow a judgement",
        description="`progress` events, then one named for the final state, with the result.",
        responses={(200, "text/event-stream"): str},
    )
    @action(detail=True, renderer_classes=[JSONRenderer, EventStreamRenderer])
    def events(self, request: Request, id: UUID) -> StreamingHttpResponse:
        stream = _events(access.staff_user(request), self._open().judgement.pk)
        headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
        return StreamingHttpResponse(stream, content_type="text/event-stream", headers=headers)

    @extend_schema(
        summary="The finished comparisons", responses=shapes.ComparisonSerializer(many=True)
    )
    @action(detail=True)
    def comparisons(self, request: Request, id: UUID) -> Response:
        standings = self._open()
        page = self.paginate_queryset(standings.finished.order_by("finished_at", "pk")) or []
        user = access.staff_user(request)
        return self.get_paginated_response([reports.comparison(standings, c, user) for c in page])

    @extend_schema(summary="Add late entries", responses=Status)
    @action(detail=True, methods=["post"], serializer_class=shapes.LateEntriesSerializer)
    def entries(self, request: Request, id: UUID) -> Response:
        judgement, asked = self.get_object(), self.checked_input()
        if judgement.assessment and "entries" in asked:
            raise Refused("Leave out `entries`: the assessment's new submissions are added.")
        entrants = plans.late_submissions(judgement) or _entrants(asked)
        plan = plans.plan_addition(judgement, entrants)
        runs.add(plan, actor=access.actor_of(request), **_caps(asked))
        return Response(_status(judgement))

    @extend_schema(summary="Cancel a judgement", request=None, responses=Status)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, id: UUID) -> Response:
        judgement = self.get_object()
        runs.cancel(judgement, access.actor_of(request))
        return Response(_status(judgement))

    @extend_schema(summary="Resume a failed or cancelled judgement", responses=Status)
    @action(detail=True, methods=["post"], serializer_class=shapes.CapsSerializer)
    def resume(self, request: Request, id: UUID) -> Response:
        judgement = self.get_object()
        runs.resume(judgement, access.actor_of(request), **_caps(self.checked_input()))
        return Response(_status(judgement))

    def _open(self) -> Standings:
        standings = Standings(self.get_object())
        if reason := results.why_hidden(access.staff_user(self.request), standings):
            raise PermissionDenied(reason)
        results.record_reading(access.actor_of(self.request), standings)
        return standings


def _plan(asked: dict[str, Any]) -> plans.Plan:
    if "assessment" in asked:
        return plans.plan_assessment(asked["assessment"], screening=asked["screening"])
    rubric, screening = asked.get("rubric", ""), asked["screening"]
    return plans.plan_diffs(asked["task"], _entrants(asked), rubric=rubric, screening=screening)


def _entrants(asked: dict[str, Any]) -> list[Entrant]:
    return [Entrant(e["id"], e["diff"], e.get("files") or {}) for e in asked.get("entries", ())]


def _caps(asked: dict[str, Any]) -> dict[str, int | None]:
    return {name: asked.get(name) for name in ("cap_micros", "cap_tokens")}


def _status(judgement: Judgement) -> dict[str, Any]:
    return Status(reports.status(judgement)).data


def _result(user: User, standings: Standings) -> dict[str, Any]:
    report = reports.result(standings, user)
    report["reasoning"] = results.with_names(report["reasoning"], standings, lambda e: e.key)
    return shapes.JudgementSerializer(report).data


async def _events(user: User, judgement_id: UUID) -> AsyncIterator[str]:
    sent, quiet = None, 0
    while True:
        status, result = await sync_to_async(_snapshot)(user, judgement_id)
        if status is None:
            yield _event("deleted", {"id": str(judgement_id)})
            return
        quiet += 1
        if status != sent:
            sent, quiet = status, 0
            yield _event("progress", status)
        elif quiet % POLLS_PER_KEEP_ALIVE == 0:
            yield ": waiting\n\n"
        if result:
            yield _event(status["state"], result)
            return
        await asyncio.sleep(POLL_SECONDS)


def _snapshot(
    user: User, judgement_id: UUID
) -> tuple[dict[str, Any] | None, dict[str, Any] | None]:
    """The status, and at the end the result."""
    try:
        judgement = Judgement.objects.filter(pk=judgement_id).first()
        if judgement is None:
            return None, None
        status = _status(judgement)
        if judgement.state == Judgement.State.RUNNING:
            return status, None
        standings = Standings(judgement)
        return status, status if results.why_hidden(user, standings) else _result(user, standings)
    finally:
        # A stream can last an hour, and must not hold one of the database's connections.
        connection.close()


def _event(name: str, data: dict[str, Any]) -> str:
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"
