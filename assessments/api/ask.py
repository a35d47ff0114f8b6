"""Questions about a session or an assessment."""

from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from assessments import access
from assessments.api.citations import CitedEvents, CitedTurns
from assessments.api.fields import Strict
from assessments.api.permissions import IsStaff
from assessments.insights import asking, threads
from assessments.insights.code_events import turn_ids
from assessments.models.assessment import Assessment
from assessments.models.enrollment import Enrollment
from assessments.models.insights import Excerpt, Question
from assessments.transcript.derive import derive_turns


class AskSerializer(Strict[Any]):
    question = serializers.CharField(max_length=asking.MAX_QUESTION_CHARS)
    thread = serializers.UUIDField(
        required=False, allow_null=True, help_text="An earlier answer's `thread`, to follow it up."
    )


class ExcerptSerializer(serializers.ModelSerializer[Excerpt]):
    enrollment = serializers.UUIDField(source="enrollment_id", allow_null=True)
    turns = CitedTurns(source="turn_ids")
    events = CitedEvents(source="turn_ids")
    quotes = serializers.ListField(
        child=serializers.CharField(), help_text="The answer's quotes from it that checked out."
    )

    class Meta:
        model = Excerpt
        fields = ["number", "source", "enrollment", "label", "text", "turns", "events", "quotes"]


class AnswerSerializer(serializers.ModelSerializer[Question]):
    question = serializers.CharField(source="text")
    citations = serializers.SerializerMethodField(help_text="Ids of the turns quoted.")
    queries = serializers.ListField(child=serializers.CharField())
    notes = serializers.ListField(child=serializers.CharField())
    # Declared fields are moved off the class, so this does not hide the serializer's `context`.
    context = ExcerptSerializer(source="excerpts", many=True)  # type: ignore[assignment]

    class Meta:
        model = Question
        fields = [
            "id",
            "thread",
            "asked_at",
            "question",
            "answer",
            "citations",
            "supported",
            "dropped_citations",
            "notes",
            "error",
            "queries",
            "context",
            "model",
            "prompt_version",
        ]

    def get_citations(self, question: Question) -> list[str]:
        cited = (excerpt for excerpt in question.excerpts.all() if excerpt.quotes)
        return turn_ids(dict.fromkeys(turn for excerpt in cited for turn in excerpt.turn_ids))


class _AskView(GenericAPIView[Question]):
    permission_classes = [IsStaff]
    serializer_class = AnswerSerializer

    def _list(self, assessment: Assessment, enrollment: Enrollment | None) -> Response:
        actor = access.actor_of(self.request)
        asked = threads.questions_of(access.staff_user(self.request), assessment, enrollment)
        shown = threads.open_answers(actor, self.paginate_queryset(asked) or [])
        return self.get_paginated_response(AnswerSerializer(shown, many=True).data)

    def _ask(self, assessment: Assessment, enrollment: Enrollment | None) -> Response:
        form = AskSerializer(data=self.request.data)
        form.is_valid(raise_exception=True)
        user, sent = access.staff_user(self.request), form.validated_data
        question = asking.ask(user, assessment, enrollment, sent["question"], sent.get("thread"))
        if question.error:
            return Response({"detail": question.error}, status=502)
        threads.open_answers(access.actor_of(self.request), [question])
        return Response(AnswerSerializer(question).data)


class AskSessionView(_AskView):
    @extend_schema(summary="Your questions about a session", responses=AnswerSerializer(many=True))
    def get(self, request: Request, id: UUID) -> Response:
        enrollment = access.open_session(request, id)
        return self._list(enrollment.assessment, enrollment)

    @extend_schema(summary="Ask about a session. 502 if the model fails", request=AskSerializer)
    def post(self, request: Request, id: UUID) -> Response:
        enrollment = access.open_session(request, id)
        derive_turns(enrollment)
        return self._ask(enrollment.assessment, enrollment)


class AskAssessmentView(_AskView):
    @extend_schema(
        summary="Your questions across an assessment", responses=AnswerSerializer(many=True)
    )
    def get(self, request: Request, slug: str) -> Response:
        return self._list(self._assessment(slug), None)

    @extend_schema(summary="Ask across the sessions that you can open", request=AskSerializer)
    def post(self, request: Request, slug: str) -> Response:
        return self._ask(self._assessment(slug), None)

    def _assessment(self, slug: str) -> Assessment:
        visible = access.visible_assessments(access.staff_user(self.request))
        return get_object_or_404(visible, slug=slug)
