"""Comments on lines, and the interview's questions."""

from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from assessments import access
from assessments.api.fields import Strict
from assessments.api.review import ReviewView
from assessments.api.review_serializers import RemarkField
from assessments.review import comments, interview

_LINES = "`lines:<version>:<file>:<first>-<last>`, with the diff's files counted from 1"


class LineCommentSerializer(Strict[Any]):
    id = serializers.UUIDField(read_only=True)
    about = serializers.CharField(max_length=60, help_text=f"{_LINES}.")
    author = serializers.EmailField(source="author.email", read_only=True)
    text = RemarkField()
    written_at = serializers.DateTimeField(read_only=True)


class InterviewQuestionSerializer(Strict[Any]):
    id = serializers.UUIDField(read_only=True)
    about = serializers.CharField(
        max_length=60,
        default="",
        allow_blank=True,
        help_text=f"`turn:<id>`, `snapshot:<id>`, `check:<id>` or {_LINES}.",
    )
    author = serializers.EmailField(source="author.email", read_only=True)
    text = RemarkField()
    answer = RemarkField(read_only=True)


class InterviewAnswerSerializer(Strict[Any]):
    answer = RemarkField(allow_blank=True)


class LineCommentsView(ReviewView):
    serializer_class = LineCommentSerializer

    @extend_schema(
        summary="Your comments on lines, and colleagues' once your scorecard is in",
        responses=LineCommentSerializer(many=True),
    )
    def get(self, request: Request, id: UUID) -> Response:
        enrollment = access.open_session(request, id)
        visible = comments.visible_line_comments(access.staff_user(request), enrollment)
        page = self.paginate_queryset(visible)
        return self.get_paginated_response(self.shown(enrollment, page, many=True))

    @extend_schema(summary="Comment on lines", responses={201: LineCommentSerializer})
    def post(self, request: Request, id: UUID) -> Response:
        enrollment = access.open_session(request, id)
        comment = comments.add_line_comment(enrollment, access.actor_of(request), **self.written())
        return Response(self.shown(enrollment, comment), status=201)


class LineCommentView(ReviewView):
    serializer_class = LineCommentSerializer

    @extend_schema(summary="Delete your own comment on lines")
    def delete(self, request: Request, id: UUID, line_comment_id: UUID) -> Response:
        enrollment = access.open_session(request, id)
        visible = comments.visible_line_comments(access.staff_user(request), enrollment)
        comment = get_object_or_404(visible, pk=line_comment_id)
        comments.delete_comment(comment, access.actor_of(request))
        return Response(status=204)


class InterviewView(ReviewView):
    serializer_class = InterviewQuestionSerializer

    @extend_schema(
        summary="The interview's questions", responses=InterviewQuestionSerializer(many=True)
    )
    def get(self, request: Request, id: UUID) -> Response:
        enrollment = access.open_session(request, id)
        visible = interview.visible_questions(access.staff_user(request), enrollment)
        page = self.paginate_queryset(visible.exclude(author=None))
        return self.get_paginated_response(self.shown(enrollment, page, many=True))

    @extend_schema(summary="Add a question", responses={201: InterviewQuestionSerializer})
    def post(self, request: Request, id: UUID) -> Response:
        enrollment = access.open_session(request, id)
        question = interview.add_question(enrollment, access.actor_of(request), **self.written())
        return Response(self.shown(enrollment, question), status=201)


class InterviewQuestionView(ReviewView):
    serializer_class = InterviewAnswerSerializer

    @extend_schema(summary="Record the answer to a question")
    def patch(self, request: Request, id: UUID, question_id: UUID) -> Response:
        question = self._question(id, question_id)
        interview.record_answer(question, access.actor_of(request), self.written()["answer"])
        return Response(self.shown(question.enrollment, question))

    @extend_schema(summary="Remove a question")
    def delete(self, request: Request, id: UUID, question_id: UUID) -> Response:
        interview.remove_question(self._question(id, question_id), access.actor_of(request))
        return Response(status=204)

    def _question(self, id: UUID, question_id: UUID) -> Any:
        enrollment = access.open_session(self.request, id)
        visible = interview.visible_questions(access.staff_user(self.request), enrollment)
        return get_object_or_404(visible.exclude(author=None), pk=question_id)
