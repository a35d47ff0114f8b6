"""Comments, scorecards and the decision."""

from typing import Any, cast
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import NotFound
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from assessments import access, audit, masking
from assessments.api.permissions import IsStaff
from assessments.api.review_serializers import (
    FeedbackSerializer,
    HiringDecisionSerializer,
    ScorecardSerializer,
    TurnCommentSerializer,
)
from assessments.models.enrollment import Enrollment
from assessments.models.review import (
    Comment,
    Feedback,
    InterviewQuestion,
    LineComment,
    Scorecard,
)
from assessments.models.staff import User
from assessments.review import comments, decisions, scorecards
from assessments.review.scorecards import Rating


class ReviewView(GenericAPIView[Any]):
    permission_classes = [IsStaff]

    def open_record(self, id: UUID) -> Enrollment:
        """For the hiring record, which outlives the session."""
        visible = access.visible_enrollments(access.staff_user(self.request))
        enrollment = get_object_or_404(visible, pk=id)
        audit.record_view(access.actor_of(self.request), enrollment, "review")
        return enrollment

    def written(self) -> Any:
        serializer = self.get_serializer(data=self.request.data)
        serializer.is_valid(raise_exception=True)
        return serializer.validated_data

    def shown(self, enrollment: Enrollment, what: Any, *, many: bool = False) -> Any:
        user = access.staff_user(self.request)
        mask = masking.mask_for(user, enrollment)
        own = {text for row in (what if many else [what]) for text in _own_words(user, row)}
        context = {"mask": lambda text: text if text in own else mask(text)}
        return self.get_serializer(what, many=many, context=context).data


def _own_words(user: User, row: Any) -> list[str]:
    """These are not masked: a mark in them would confirm a name that the reader guessed."""
    match row:
        case Scorecard():
            notes = [row.note, *(rating["note"] for rating in row.ratings.values())]
            return notes if row.reviewer_id == user.pk else []
        case Enrollment():
            return [row.decision_note] if row.decided_by_id == user.pk else []
        case Feedback():
            return [decisions.feedback_text_for(user, row)]
        case InterviewQuestion():
            written = ((row.author_id, row.text), (row.answered_by_id, row.answer))
            return [text for writer_id, text in written if writer_id == user.pk]
        case Comment() | LineComment():
            return [row.text] if row.author_id == user.pk else []
        case _:
            return []


class CommentsView(ReviewView):
    serializer_class = TurnCommentSerializer

    @extend_schema(
        summary="Your comments on turns, and colleagues' once your scorecard is in",
        responses=TurnCommentSerializer(many=True),
    )
    def get(self, request: Request, id: UUID) -> Response:
        enrollment = access.open_session(request, id)
        visible = comments.visible_comments(access.staff_user(request), enrollment)
        page = self.paginate_queryset(visible)
        return self.get_paginated_response(self.shown(enrollment, page, many=True))

    @extend_schema(summary="Comment on a turn", responses={201: TurnCommentSerializer})
    def post(self, request: Request, id: UUID) -> Response:
        enrollment = access.open_session(request, id)
        comment = comments.add_comment(enrollment, access.actor_of(request), **self.written())
        return Response(self.shown(enrollment, comment), status=201)


class CommentView(ReviewView):
    serializer_class = TurnCommentSerializer

    @extend_schema(summary="Delete your own comment")
    def delete(self, request: Request, id: UUID, comment_id: UUID) -> Response:
        enrollment = access.open_session(request, id)
        visible = comments.visible_comments(access.staff_user(request), enrollment)
        comments.delete_comment(get_object_or_404(visible, pk=comment_id), access.actor_of(request))
        return Response(status=204)


class ScorecardsView(ReviewView):
    serializer_class = ScorecardSerializer

    @extend_schema(
        summary="Submitted scorecards; empty for a reviewer until their own is in",
        responses=ScorecardSerializer(many=True),
    )
    def get(self, request: Request, id: UUID) -> Response:
        enrollment = self.open_record(id)
        visible = scorecards.visible_scorecards(access.staff_user(request), enrollment)
        page = self.paginate_queryset(visible)
        return self.get_paginated_response(self.shown(enrollment, page, many=True))


class OwnScorecardView(ReviewView):
    serializer_class = ScorecardSerializer

    @extend_schema(summary="Your own scorecard", operation_id="enrollments_own_scorecard_retrieve")
    def get(self, request: Request, id: UUID) -> Response:
        enrollment = self.open_record(id)
        card = scorecards.own_scorecard(access.staff_user(request), enrollment)
        if card is None:
            raise NotFound("You have not begun a scorecard for this candidate.")
        return Response(self.shown(enrollment, card))

    @extend_schema(summary="Save your scorecard as a draft, or submit it")
    def put(self, request: Request, id: UUID) -> Response:
        enrollment = access.open_session(request, id)
        written = self.written()
        ratings = {
            key: cast(Rating, each | {"turns": list(map(str, each["turns"]))})
            for key, each in written["ratings"].items()
        }
        card = scorecards.save_scorecard(
            enrollment, access.actor_of(request), ratings, written["note"], submit=written["submit"]
        )
        return Response(self.shown(enrollment, card))


class DecisionView(ReviewView):
    serializer_class = HiringDecisionSerializer

    @extend_schema(summary="The decision, who made it and when")
    def get(self, request: Request, id: UUID) -> Response:
        enrollment = self.open_record(id)
        if not access.may_see_opinions(access.staff_user(request), enrollment):
            raise PermissionDenied("Submit your own scorecard first.")
        if not enrollment.decision:
            raise NotFound("No decision has been recorded.")
        return Response(self.shown(enrollment, enrollment))

    @extend_schema(summary="Record the decision under your name")
    def put(self, request: Request, id: UUID) -> Response:
        enrollment = self.open_record(id)
        written = self.written()
        decisions.record_decision(
            enrollment,
            access.actor_of(request),
            written["decision"],
            written["decided_on"],
            written["decision_note"],
            written["override_reason"],
        )
        return Response(self.shown(enrollment, enrollment))


class FeedbackView(ReviewView):
    serializer_class = FeedbackSerializer

    @extend_schema(summary="The feedback for the candidate, and whether it is released")
    def get(self, request: Request, id: UUID) -> Response:
        enrollment = self.open_record(id)
        if not access.may_see_opinions(access.staff_user(request), enrollment):
            raise PermissionDenied("Submit your own scorecard first.")
        feedback = Feedback.objects.filter(enrollment=enrollment).first() or Feedback()
        return Response(self.shown(enrollment, feedback))

    @extend_schema(summary="Write it, and with `release` put it and the decision on their page")
    def put(self, request: Request, id: UUID) -> Response:
        enrollment = self.open_record(id)
        feedback = decisions.save_feedback(enrollment, access.actor_of(request), **self.written())
        return Response(self.shown(enrollment, feedback))
