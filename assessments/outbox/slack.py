"""Slack's incoming webhooks. A message cannot be deleted later, so it names nobody."""

import html
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.urls import reverse

from assessments.lib.errors import Refused
from assessments.models.enrollment import Enrollment, State

_NEWS: dict[str, str] = {
    State.INVITED: "{who} was invited to {title}.",
    State.CONSENTED: "{who} accepted the invitation to {title}.",
    State.STARTED: "{who} is working on {title}.",
    State.SUBMITTED: "{who} submitted {title}.",
    State.REVIEWED: "{who} has been reviewed for {title}.",
    State.DECLINED: "{who} declined {title}.",
    State.WITHDRAWN: "{who} withdrew from {title}.",
    State.EXPIRED: "{who} ran out of time for {title}.",
    State.ERASED: "{who} was erased from {title}.",
}
_MESSAGE_IS_BAD = {"invalid_payload", "no_text"}
_WEBHOOK_IS_GONE = {
    "action_prohibited",
    "channel_is_archived",
    "channel_not_found",
    "invalid_token",
    "no_active_hooks",
    "no_service",
    "team_disabled",
}


def check_url(url: str, *, is_slack_format: bool) -> None:
    """Refuses an address at Slack that does not take the chosen format."""
    parts = urlsplit(url)
    if parts.hostname != "hooks.slack.com":
        return
    if not is_slack_format and parts.path.startswith("/services/"):
        raise Refused("This is an incoming webhook of Slack's. Choose the format Slack.")
    if is_slack_format and parts.path.startswith(("/triggers/", "/workflows/")):
        raise Refused(
            "This is a Workflow Builder address. Give an incoming webhook's, which starts with "
            "https://hooks.slack.com/services/."
        )


def message(enrollment: Enrollment | None) -> dict[str, Any]:
    """Without a candidate, the test message."""
    if enrollment is None:
        return _linked("This is a test from Hermes.", reverse("admin:index"))
    news = _NEWS[enrollment.state]
    if enrollment.state == State.EXPIRED and enrollment.revoked_at:
        news = "{title} has closed for {who}, whose access was revoked."
    elif enrollment.state == State.EXPIRED and not enrollment.started_at:
        news = "The invitation of {who} to {title} has expired."
    is_readable = enrollment.state in (State.SUBMITTED, State.REVIEWED)
    page = "review-summary" if is_readable else "admin:assessments_enrollment_change"
    title = " ".join(enrollment.assessment.title.split())
    text = news.format(who=enrollment, title=f"“{title}”")
    return _linked(text, reverse(page, args=[enrollment.pk]))


def _linked(text: str, path: str) -> dict[str, Any]:
    # Escaping disarms <!channel> and links, and `mrkdwn` the rest of Slack's markup.
    link = f"<{settings.PUBLIC_URL}{path}|Open in Hermes>"
    return {"text": f"{html.escape(text, quote=False)} {link}", "mrkdwn": False}


def error_code(body: bytes) -> str:
    """Slack's word for what went wrong; empty for any other reply, such as a proxy's page."""
    said = body.decode(errors="replace").strip()
    return said if said.isidentifier() and len(said) < 60 else ""


def is_gone(status: int, code: str) -> bool:
    return status in (403, 404, 410) or code in _WEBHOOK_IS_GONE


def is_bad_message(status: int, code: str) -> bool:
    return status == 400 or code in _MESSAGE_IS_BAD
