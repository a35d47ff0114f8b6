from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from assessments import access
from assessments.admin.base import Pages, button, pill, show_secret
from assessments.lib.errors import Refused
from assessments.models.outbox import Webhook
from assessments.outbox import admin_actions, webhooks

_PAGE = "admin:assessments_webhook_change"


class WebhookForm(forms.ModelForm[Webhook]):
    events = forms.MultipleChoiceField(
        choices=[(event, event) for event in webhooks.EVENTS],
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Tick none for every event.",
    )

    class Meta:
        model = Webhook
        fields = ["format", "url", "description", "events", "is_active"]
        help_texts = {
            "url": "For Slack, create an app at api.slack.com/apps, switch on Incoming Webhooks "
            "and add one for the channel. Its URL is stored encrypted, and not shown again."
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["format"].required = False

    def clean_format(self) -> str:
        return str(self.cleaned_data["format"] or self.instance.format)

    def clean_url(self) -> str:
        url: str = self.cleaned_data["url"]
        try:
            admin_actions.check_target(self.instance, url, self.cleaned_data.get("format", ""))
        except Refused as refusal:
            raise forms.ValidationError(str(refusal)) from None
        return url


class WebhookPages(Pages[Webhook]):
    about = "Tell a Slack channel or a program of each change. Neither is sent a candidate's name."
    when_empty = "Add the address that should hear of each change."
    form = WebhookForm
    change_form_template = "hiring/webhook.html"
    list_display = ["__str__", "url", "sends", "hears_of", "state"]

    def sends(self, webhook: Webhook) -> str:
        return "Slack messages" if webhook.format == Webhook.Format.SLACK else "Signed JSON"

    def hears_of(self, webhook: Webhook) -> str:
        return ", ".join(e.removeprefix("enrollment.") for e in webhook.events) or "Everything"

    def state(self, webhook: Webhook) -> str:
        return pill("Active", "ok") if webhook.is_active else pill("Off", "quiet")

    def save_model(self, request: HttpRequest, obj: Webhook, form: Any, change: bool) -> None:
        admin_actions.save_webhook(obj, access.actor_of(request))

    def response_add(self, request: HttpRequest, obj: Webhook, *args: Any, **kwargs: Any) -> Any:
        if obj.format == Webhook.Format.STANDARD:
            return _show_secret(request, obj)
        messages.success(request, "Added. Send a test event to see it in the channel.")
        return redirect(_PAGE, obj.pk)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        return [f"{each}, with its log of deliveries" for each in objs], {}, set(), []

    def delete_model(self, request: HttpRequest, obj: Webhook) -> None:
        admin_actions.delete_webhook(obj, access.actor_of(request))


@button(_PAGE)
def send_ping(request: HttpRequest, pk: UUID) -> HttpResponse:
    webhook = get_object_or_404(Webhook, pk=pk)
    admin_actions.ping(webhook, access.actor_of(request))
    off = "" if webhook.is_active else " The webhook is switched off, so it gets only this test."
    messages.info(request, f"Queued.{off} Reload in a few seconds to see how it went.")
    return redirect("admin:assessments_delivery_changelist")


@button(_PAGE)
def replace_secret(request: HttpRequest, pk: UUID) -> HttpResponse:
    webhook = get_object_or_404(Webhook, pk=pk)
    admin_actions.replace_secret(webhook, access.actor_of(request))
    return _show_secret(request, webhook)


def _show_secret(request: HttpRequest, webhook: Webhook) -> HttpResponse:
    return show_secret(
        request,
        title="Signing secret",
        about="Give it to the receiver, to verify each delivery with. It is not shown again.",
        secret=webhook.secret,
        back_url=reverse(_PAGE, args=[webhook.pk]),
    )
