"""The organisation, its staff, and how hiring is going."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from assessments import access
from assessments.api import fields
from assessments.api.resources import Resource
from assessments.enrollment import outages
from assessments.models.assessment import Assessment
from assessments.models.organisation import Organisation
from assessments.models.staff import User
from assessments.operations import alarms, progress
from assessments.operations.organisation import save_organisation
from assessments.team import management


class OrganisationSerializer(
    fields.Strict[Organisation], serializers.ModelSerializer[Organisation]
):
    class Meta:
        model = Organisation
        exclude = ["id"]


class TheOrganisation(APIView):
    """What every consent notice says of the employer, and the usual retention periods."""

    serializer_class = OrganisationSerializer

    def get(self, request: Request) -> Response:
        return Response(OrganisationSerializer(Organisation.load()).data)

    def patch(self, request: Request) -> Response:
        organisation = Organisation.load()
        given = fields.checked(OrganisationSerializer(data=request.data, partial=True))
        save_organisation(organisation, access.actor_of(request), fields.apply(organisation, given))
        return self.get(request)


class MemberSerializer(fields.Strict[User], serializers.ModelSerializer[User]):
    assessments = serializers.SlugRelatedField(
        slug_field="slug", queryset=Assessment.objects.all(), many=True, required=False
    )

    class Meta:
        model = User
        fields = ["id", "email", "name", "role", "is_active", "assessments", "last_login"]
        read_only_fields = ["email", "last_login"]


class StaffInvitationSerializer(fields.Strict[Any]):
    id = serializers.UUIDField(read_only=True)
    email = serializers.EmailField(max_length=254, write_only=True)
    name = serializers.CharField(max_length=200, default="", write_only=True)
    role = serializers.ChoiceField(User.Role.choices, default=User.Role.REVIEWER, write_only=True)
    link = serializers.URLField(read_only=True, help_text="Sets their password, once.")


class Staff(Resource, mixins.ListModelMixin, mixins.RetrieveModelMixin):
    """Admins and reviewers. A member is deactivated rather than deleted."""

    queryset = User.objects.prefetch_related("assessments")
    serializer_class = MemberSerializer

    @extend_schema(request=StaffInvitationSerializer, responses={201: StaffInvitationSerializer})
    def create(self, request: Request) -> Response:
        """Invite someone by link. It is mailed too, if mail is set up."""
        given = fields.checked(StaffInvitationSerializer(data=request.data))
        member, link = management.invite(**given, actor=access.actor_of(request))
        return Response({"id": member.pk, "link": link}, status=201)

    def partial_update(self, request: Request, **kwargs: Any) -> Response:
        """A change that would leave no admin gets 409."""
        member = self.get_object()
        given = fields.checked(self.get_serializer(data=request.data, partial=True))
        management.change(member, given, access.actor_of(request))
        return Response(self.get_serializer(member).data)

    @extend_schema(request=None, responses=StaffInvitationSerializer)
    @action(detail=True, methods=["post"])
    def link(self, request: Request, **kwargs: Any) -> Response:
        """Issue a new link, as for a forgotten password."""
        member = self.get_object()
        return Response(
            {"id": member.pk, "link": management.send_link(member, access.actor_of(request))}
        )


def _counts(about: str) -> serializers.DictField:
    return serializers.DictField(child=serializers.IntegerField(), help_text=about)


class SpendingSerializer(serializers.Serializer[Any]):
    candidates_usd = fields.Dollars(source="candidates_micros")
    average_usd = fields.Dollars(source="average_micros")
    analysis_usd = fields.Dollars(source="analysis_micros")
    unpriced_exchanges = serializers.IntegerField()


class OverviewSerializer(serializers.Serializer[Any]):
    funnel = _counts("How many have reached each stage.")
    states = _counts("How many are in each state now.")
    spending = SpendingSerializer()
    working_now = serializers.ListField(child=serializers.UUIDField())
    low_budgets = _counts("From a candidate's id to the percentage used, if 80 or more.")
    outage_minutes_owed = _counts("By candidate's id.")


class Overview(APIView):
    @extend_schema(
        parameters=[OpenApiParameter("assessment", str, description="An assessment's slug.")],
        responses=OverviewSerializer,
    )
    def get(self, request: Request) -> Response:
        """The funnel, who is working now, and spend."""
        candidates = access.listed_enrollments(access.staff_user(request))
        if slug := request.query_params.get("assessment"):
            candidates = candidates.filter(assessment=get_object_or_404(Assessment, slug=slug))
        owed = outages.owed_among(progress.recently_timed(candidates))
        figures = {
            "funnel": progress.funnel(candidates),
            "states": progress.count_by_state(candidates),
            "spending": progress.spending(candidates),
            "working_now": progress.working_now(candidates).values_list("pk", flat=True),
            "low_budgets": {u.enrollment.pk: u.percent for u in alarms.low_budgets(candidates)},
            "outage_minutes_owed": {each.pk: minutes for each, minutes in owed},
        }
        return Response(OverviewSerializer(figures).data)
