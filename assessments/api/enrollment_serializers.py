"""A candidate as the staff API shows and takes one."""

from functools import cached_property
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from assessments import access, masking
from assessments.api import fields
from assessments.enrollment import outages
from assessments.enrollment.accounts import limit_of
from assessments.lib.validators import MAX_LINK_CHARS, check_link
from assessments.models.assessment import Assessment
from assessments.models.enrollment import Consent, Enrollment, Summary
from assessments.models.integrations import MAX_ID_CHARS
from assessments.models.organisation import Organisation
from assessments.privacy.erasure_dates import erasure_dates
from proxy.accounts import spend
from proxy.archive.bodies import stored_bytes

_FOR_ADMINS = {"legal_hold", "legal_hold_reason", "extra_minutes", "deadline"}


def _external_id() -> serializers.CharField:
    return serializers.CharField(
        required=False,
        allow_blank=True,
        max_length=MAX_ID_CHARS,
        help_text="Their id in an applicant-tracking system. Empty in a blind review.",
    )


def _external_url() -> serializers.CharField:
    return serializers.CharField(
        required=False,
        allow_blank=True,
        max_length=MAX_LINK_CHARS,
        validators=[check_link],
        help_text="Their application's page there. Empty in a blind review.",
    )


class ConsentSerializer(serializers.ModelSerializer[Consent]):
    class Meta:
        model = Consent
        fields = ["notice_sha256", "notice_version", "accepted_at", "recorded", "link_was_copied"]


class SummarySerializer(serializers.ModelSerializer[Summary]):
    cost_usd = fields.Dollars(source="cost_micros")
    price_assumed = serializers.SerializerMethodField()
    models = serializers.ListField(child=serializers.CharField(), source="model_names")
    tools = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Summary
        exclude = ["enrollment", "cost_micros", "model_names"]

    def get_price_assumed(self, summary: Summary) -> bool:
        """Whether the cost rests on an assumed price for any call."""
        annotated: bool | None = getattr(summary.enrollment, "price_assumed", None)
        return summary.enrollment.account.cost_is_assumed if annotated is None else annotated


class UsageSerializer(serializers.Serializer[Any]):
    stored_bytes = serializers.IntegerField()
    spent_usd = fields.Dollars()
    spent_tokens = serializers.IntegerField()
    budget_usd = fields.Dollars(allow_null=True, help_text="The limit in force.")
    budget_tokens = serializers.IntegerField(allow_null=True)


class ErasureDatesSerializer(serializers.Serializer[Any]):
    content = serializers.DateTimeField(allow_null=True)
    record = serializers.DateTimeField(allow_null=True)


class EnrollmentSerializer(fields.Strict[Enrollment], serializers.ModelSerializer[Enrollment]):
    assessment = serializers.SlugField(source="assessment.slug", read_only=True)
    consent = ConsentSerializer(read_only=True, allow_null=True)
    summary = SummarySerializer(read_only=True, allow_null=True)
    reviewers = fields.staff_by_email(required=False, help_text="Beside the assessment's own.")
    erasure_dates = serializers.SerializerMethodField()
    external_id = _external_id()
    external_url = _external_url()

    class Meta:
        model = Enrollment
        read_only_fields = [
            "state",
            "recorded",
            "invited_at",
            "invitation_expires_at",
            "started_at",
            "deadline",
            "extra_minutes",
            "submitted_at",
            "revoked_at",
        ]
        fields = [
            "id",
            "assessment",
            "name",
            "email",
            "external_id",
            "external_url",
            *read_only_fields,
            "consent",
            "summary",
            "reviewers",
            "legal_hold",
            "erasure_dates",
        ]

    @cached_property
    def _organisation(self) -> Organisation:
        return Organisation.load()

    @extend_schema_field(ErasureDatesSerializer)
    def get_erasure_dates(self, enrollment: Enrollment) -> Any:
        return ErasureDatesSerializer(erasure_dates(enrollment, self._organisation)).data

    def to_representation(self, instance: Enrollment) -> dict[str, Any]:
        shown = super().to_representation(instance)
        user = access.staff_user(self.context["request"])
        if masking.is_blind(user, instance):
            shown |= {"name": masking.display_name(instance, blind=True), "email": ""}
            shown |= {"external_id": "", "external_url": ""}
            mask = masking.masker(instance, in_list=True)
            for name in ("tools", "models") if shown["summary"] else ():
                shown["summary"][name] = masking.mask_values(shown["summary"][name], mask)
        if not user.is_admin:
            # A dispute or an accommodation must not sway a score.
            for name in shown.keys() & _FOR_ADMINS:
                shown[name] = None
        return shown


class EnrollmentDetailSerializer(EnrollmentSerializer):
    budget_usd = fields.optional_dollars("budget_micros")
    models = fields.model_names(source="allowed_models", allow_null=True, allow_empty=False)
    usage = serializers.SerializerMethodField()
    outage_minutes_owed = serializers.SerializerMethodField()

    class Meta(EnrollmentSerializer.Meta):
        fields = [
            *EnrollmentSerializer.Meta.fields,
            "legal_hold_reason",
            "usage",
            "outage_minutes_owed",
            "budget_usd",
            "budget_tokens",
            "requests_per_minute",
            "max_concurrent",
            "models",
        ]

    @extend_schema_field(UsageSerializer)
    def get_usage(self, enrollment: Enrollment) -> Any:
        spent = spend(enrollment.account_id)
        usage = {
            "stored_bytes": stored_bytes(enrollment.account_id),
            "spent_usd": spent.micros,
            "spent_tokens": spent.tokens,
            "budget_usd": limit_of(enrollment, "budget_micros"),
            "budget_tokens": limit_of(enrollment, "budget_tokens"),
        }
        return UsageSerializer(usage).data

    def get_outage_minutes_owed(self, enrollment: Enrollment) -> int:
        return outages.minutes_owed(enrollment)


class NewEnrollmentSerializer(fields.Strict[Enrollment]):
    id = serializers.UUIDField(read_only=True)
    assessment = serializers.SlugRelatedField(slug_field="slug", queryset=Assessment.objects.all())
    name = serializers.CharField(max_length=200)
    email = serializers.EmailField(max_length=254)
    external_id = _external_id()
    external_url = _external_url()
    send_invitation = serializers.BooleanField(source="invite", default=True, write_only=True)
    state = serializers.CharField(read_only=True)
    portal_url = serializers.SerializerMethodField()

    def get_portal_url(self, enrollment: Enrollment) -> str:
        return str(self.context["portal_url"])


class LinkSerializer(serializers.Serializer[Any]):
    portal_url = serializers.URLField()
