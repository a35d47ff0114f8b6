from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from assessments import access
from assessments.api.enrollment_serializers import (
    EnrollmentDetailSerializer,
    EnrollmentSerializer,
    LinkSerializer,
    NewEnrollmentSerializer,
)
from assessments.api.fields import checked
from assessments.api.permissions import StaffReadsAdminWrites
from assessments.api.resources import Resource
from assessments.enrollment import adjustments, holders, links
from assessments.enrollment.enrol import enrol
from assessments.enrollment.invitations import replace_and_send_link
from assessments.integrations import references
from assessments.lib.errors import Refused
from assessments.models.enrollment import Enrollment, State
from assessments.providers.prices import cost_is_assumed

_FILTERS = [
    OpenApiParameter("assessment", str, description="An assessment's slug."),
    OpenApiParameter("state", str, enum=State.values),
    OpenApiParameter("email", str, description="A candidate's address. For admins only."),
    OpenApiParameter("external_id", str, description="Finds nobody in a blind review."),
]


@extend_schema_view(list=extend_schema(parameters=_FILTERS))
class Enrollments(Resource, mixins.ListModelMixin, mixins.RetrieveModelMixin):
    """Candidates. Reviewers see those assigned to them, without names in a blind review."""

    queryset = Enrollment.objects.none()
    serializer_class = EnrollmentDetailSerializer
    permission_classes = [StaffReadsAdminWrites]

    def get_queryset(self) -> QuerySet[Enrollment]:
        visible = access.listed_enrollments if self.action == "list" else access.visible_enrollments
        return (
            visible(access.staff_user(self.request))
            .select_related("assessment", "summary")
            .defer("assessment__brief", "assessment__rubric")
            .prefetch_related("consents", "reviewers")
            .annotate(price_assumed=cost_is_assumed())
        )

    def filter_queryset(self, queryset: QuerySet[Any, Any]) -> QuerySet[Any, Any]:
        asked = self.request.query_params
        if slug := asked.get("assessment"):
            queryset = queryset.filter(assessment__slug=slug)
        if state := asked.get("state"):
            if state not in State.values:
                raise Refused(f"The state must be one of: {', '.join(State.values)}.")
            queryset = queryset.filter(state=state)
        if email := asked.get("email"):
            # Looking an address up would lift the blind.
            if not access.staff_user(self.request).is_admin:
                self.permission_denied(self.request, "Only admins can search by address.")
            queryset = queryset.filter(email__iexact=email)
        if external_id := asked.get("external_id"):
            queryset = queryset.filter(external_id=external_id)
            if not access.staff_user(self.request).is_admin:
                queryset = queryset.filter(assessment__blind_review=False)
        return queryset

    def get_serializer_class(self) -> type[serializers.BaseSerializer[Any]]:
        if self.action == "create":
            return NewEnrollmentSerializer
        return EnrollmentSerializer if self.action == "list" else super().get_serializer_class()

    @transaction.atomic
    def create(self, request: Request) -> Response:
        """Enrol a candidate. An address that is already in the assessment gets 409."""
        given, actor = self.checked_input(), access.actor_of(request)
        reference = {name: given.pop(name, "") for name in references.FIELDS}
        enrollment = enrol(**given, actor=actor)
        references.set_reference(enrollment, reference, actor)
        portal_url = links.copy_link(enrollment, actor)
        context = {**self.get_serializer_context(), "portal_url": portal_url}
        return Response(NewEnrollmentSerializer(enrollment, context=context).data, status=201)

    @transaction.atomic
    def partial_update(self, request: Request, **kwargs: Any) -> Response:
        """Change a candidate's details, own limits, reviewers or legal hold."""
        enrollment, actor = self.get_object(), access.actor_of(request)
        given = checked(self.get_serializer(enrollment, data=request.data, partial=True))
        if dict(request.data).get("state", enrollment.state) != enrollment.state:
            raise Refused("A state cannot be set. It follows from what people do.")
        adjustments.edit(enrollment, given, actor)
        references.set_reference(enrollment, given, actor)
        if "reviewers" in given:
            adjustments.assign_reviewers(enrollment, given["reviewers"], actor, replace=True)
        if given.keys() & {"legal_hold", "legal_hold_reason"}:
            held = given.get("legal_hold", enrollment.legal_hold)
            reason = given.get("legal_hold_reason", enrollment.legal_hold_reason)
            if "legal_hold" not in given and reason and not held:
                raise Refused("A reason needs a hold: set legal_hold to true as well.")
            adjustments.set_legal_hold(enrollment, held, actor, reason)
        return Response(self.get_serializer(self.get_object()).data)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"], serializer_class=LinkSerializer)
    def link(self, request: Request, **kwargs: Any) -> Response:
        """Show the candidate's private link. That is audited, and noted on their consent."""
        url = links.copy_link(self.get_object(), access.actor_of(request))
        return Response({"portal_url": url})

    @extend_schema(request=None, responses={204: None})
    @action(detail=True, methods=["post"], url_path="replace-link")
    def replace_link(self, request: Request, **kwargs: Any) -> Response:
        """Stop the present link and its key, and mail the candidate a new link."""
        replace_and_send_link(self.get_object(), access.actor_of(request))
        return Response(status=204)

    @extend_schema(request=None, responses={201: EnrollmentDetailSerializer})
    @action(detail=True, methods=["post"], url_path="start-afresh")
    def start_afresh(self, request: Request, **kwargs: Any) -> Response:
        """Someone else used the link: erase that session, and enrol the person under a new id."""
        fresh = holders.start_afresh(self.get_object(), access.actor_of(request))
        return Response(self.get_serializer(fresh).data, status=201)
