"""Trouble that an admin sees on every page until it is put right."""

from dataclasses import dataclass

from django.urls import reverse

from assessments.checks import runners
from assessments.integrations.trouble import lasting_trouble
from assessments.lib.formatting import duration
from assessments.models.integrations import Integration
from assessments.models.outbox import Webhook
from assessments.operations.alarms import cap_warnings
from assessments.operations.disk_room import disk_warning
from proxy import health

WORKER_IS_BEHIND_SECONDS = 30


@dataclass(frozen=True)
class Alert:
    tone: str
    text: str
    url: str = ""
    action: str = ""


def current_alerts() -> list[Alert]:
    alerts = []
    if problem := health.live_problem():
        alerts.append(Alert("bad", problem))
    if warning := disk_warning():
        alerts.append(Alert("bad" if warning.is_urgent else "warn", warning.text))
    entries, waited = health.journal_backlog()
    if waited > WORKER_IS_BEHIND_SECONDS:
        text = (
            f"The worker is behind: {entries:,} recorded entries are waiting, the oldest for "
            f"{duration(waited)}. Nothing is lost and candidates can work, but sessions shown "
            "here are incomplete. Check that the worker is running."
        )
        alerts.append(Alert("warn", text))
    for failing in health.failing_upstreams():
        url = reverse("admin:proxy_upstream_change", args=[failing.upstream.pk])
        alerts.append(Alert("bad", failing.message, url, "Open the provider"))
    if models := health.unpriced_models():
        text = f"No price is known for {', '.join(models[:5])}, so one is assumed. "
        text += "Setting one corrects what was spent."
        alerts.append(Alert("warn", text, reverse("admin:proxy_priceoverride_add"), "Set a price"))
    for assessment, is_reached, text in cap_warnings():
        url = reverse("admin:assessments_assessment_change", args=[assessment.pk])
        alerts.append(Alert("bad" if is_reached else "warn", text, url, "Raise the cap"))
    if runners.is_needed():
        text = "Checks are waiting, and no runner is online. They will run once one is."
        alerts.append(Alert("warn", text, reverse("checks-runners"), "Open the runners"))
    elif runners.is_stranded():
        text = (
            "Checks are waiting, and no runner takes them. A task that names an image needs "
            "Podman or Docker; one that names none needs bubblewrap, or a runner with --image."
        )
        alerts.append(Alert("warn", text, reverse("checks-runners"), "Open the runners"))
    return alerts + _connection_alerts()


def _connection_alerts() -> list[Alert]:
    alerts = []
    for integration in Integration.objects.all():
        if text := lasting_trouble(integration):
            url = reverse("integration", args=[integration.pk]) + "?show=stuck#deliveries"
            alerts.append(Alert("warn", text, url, "See why"))
    for webhook in Webhook.objects.exclude(stopped_because=""):
        text = f"The webhook “{webhook}” has been switched off. {webhook.stopped_because}"
        url = reverse("admin:assessments_webhook_change", args=[webhook.pk])
        alerts.append(Alert("warn", text, url, "Open the webhook"))
    return alerts
