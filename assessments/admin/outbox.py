"""The logs of mail and of webhook deliveries."""

import json
from typing import Any, TypeVar

from django.conf import settings
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from assessments import access
from assessments.admin.base import Pages, pill
from assessments.lib.errors import Refused
from assessments.models.outbox import Delivery, Mail, Outgoing
from assessments.outbox import admin_actions, attempts, mail, webhooks
from assessments.templatetags.formats import local_time

Row = TypeVar("Row", bound=Outgoing)


class TroubleFilter(admin.SimpleListFilter):
    title, parameter_name = "outcome", "show"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("stuck", "Failed or retrying"), *Outgoing.Status.choices]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Row]) -> QuerySet[Row]:
        if self.value() == "stuck":
            return attempts.troubled(queryset)
        return queryset.filter(status=self.value()) if self.value() else queryset


class Log(Pages[Row]):
    actions = ["retry", "dismiss"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Row | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Row | None = None) -> bool:
        return False

    @admin.display(ordering="created_at")
    def queued(self, row: Outgoing) -> str:
        return local_time(row.created_at)

    def outcome(self, row: Outgoing) -> str:
        if row.status == Outgoing.Status.PENDING and row.last_error:
            label: str = format_html("{} next {}", pill("Retrying", "warn"), local_time(row.due_at))
        else:
            tones: dict[str, str] = {Outgoing.Status.SENT: "ok", Outgoing.Status.FAILED: "bad"}
            label = pill(row.get_status_display(), tones.get(row.status, "quiet"))
        return format_html("{}<small>{}</small>", label, row.last_error)

    @admin.action(description="Try again now")
    def retry(self, request: HttpRequest, rows: QuerySet[Row]) -> None:
        try:
            count = admin_actions.retry(rows, access.actor_of(request))
        except Refused as refusal:
            messages.error(request, str(refusal))
        else:
            messages.info(request, f"Queued again: {count:,}. What was sent is not sent twice.")

    @admin.action(description="Give up on")
    def dismiss(self, request: HttpRequest, rows: QuerySet[Row]) -> None:
        messages.info(
            request, f"Cancelled: {admin_actions.dismiss(rows, access.actor_of(request)):,}."
        )


class MailLog(Log[Mail]):
    about = "Invitations, reminders, receipts and alerts. A failure is retried for about a day."
    when_empty = "Nothing has been sent."
    change_list_template = "hiring/mail.html"
    list_display = ["subject", "recipient", "queued", "outcome"]
    list_filter = [TroubleFilter, "kind"]
    search_fields = ["recipient", "subject"]
    fields = ["recipient", "subject", "text", "queued", "outcome", "attempts"]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"mail_enabled": settings.MAIL_ENABLED})


class DeliveryLog(Log[Delivery]):
    about = "A delivery that gets no 2xx answer is retried for about a day."
    when_empty = "Events appear here once you add a webhook."
    list_display = ["event", "webhook", "queued", "outcome"]
    list_filter = [TroubleFilter, "webhook"]
    list_select_related = ["webhook"]
    fields = ["event", "webhook", "body", "queued", "outcome", "attempts", "response_status"]

    def outcome(self, row: Outgoing) -> str:
        is_held = isinstance(row, Delivery) and not (
            row.webhook.is_active or row.event == webhooks.PING
        )
        if is_held and row.status == Outgoing.Status.PENDING:
            cause = "The webhook is switched off. This is sent once it is on again."
            return format_html("{}<small>{}</small>", pill("Waiting", "warn"), cause)
        return super().outcome(row)

    def body(self, delivery: Delivery) -> str:
        return format_html("<pre>{}</pre>", json.dumps(delivery.payload, indent=2, sort_keys=True))


@access.admin_page
@require_POST
def send_test_mail(request: HttpRequest) -> HttpResponse:
    if settings.MAIL_ENABLED:
        address = access.staff_user(request).email
        mail.to_address(address, "test", "A test from Hermes", "Mail from Hermes reaches you.\n")
        messages.info(request, "Queued. Reload in a few seconds to see how it went.")
    return redirect("admin:assessments_mail_changelist")
