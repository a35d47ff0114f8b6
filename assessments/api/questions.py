"""Questions to the product owner: the candidate's own, and as reviewers read them."""

from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from assessments import access
from assessments.api.fields import Strict
from assessments.api.me import CandidateView
from assessments.api.review import ReviewView
from assessments.api.review_serializers import RemarkField
from assessments.clarifications import asking
from assessments.models.clarifications import TaskQuestion


class TaskQuestionSerializer(Strict[Any]):
    id = serializers.UUIDField(read_only=True)
    asked_at = serializers.DateTimeField(read_only=True)
    question = RemarkField(source="text")
    topic = serializers.CharField(read_only=True, help_text="Empty if no clarification matched.")
    answer = serializers.SerializerMethodField()

    def get_answer(self, question: TaskQuestion) -> str:
        return question.answer or asking.NO_ANSWER


class MyQuestions(CandidateView):
    @extend_schema(
        summary="Ask the product owner about the task, from Start",
        request=TaskQuestionSerializer,
        responses=TaskQuestionSerializer,
    )
    def post(self, request: Request) -> Response:
        given = TaskQuestionSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        asked = asking.ask(self.enrollment, given.validated_data["text"])
        return Response(TaskQuestionSerializer(asked, context={"mask": str}).data)


class QuestionsView(ReviewView):
    serializer_class = TaskQuestionSerializer

    @extend_schema(
        summary="What they asked the product owner", responses=TaskQuestionSerializer(many=True)
    )
    def get(self, request: Request, id: UUID) -> Response:
        enrollment = access.open_session(request, id)
        page = self.paginate_queryset(enrollment.task_questions.all())
        return self.get_paginated_response(self.shown(enrollment, page, many=True))
