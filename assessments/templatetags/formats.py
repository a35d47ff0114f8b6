"""Filters and tags that every template has without loading them."""

import secrets
from datetime import datetime

from django import template
from django.utils.dateformat import format as format_date
from django.utils.html import format_html

from assessments.lib import formatting, markup
from assessments.models.enrollment import State

register = template.Library()

register.filter("markdown", markup.render_markdown)
register.filter("dollars", formatting.dollars)
register.filter("duration", formatting.duration)
register.filter("compact", formatting.compact)

_STATE_TONES: dict[str, str] = {
    State.CONSENTED: "",
    State.STARTED: "",
    State.SUBMITTED: "ok",
    State.REVIEWED: "ok",
    State.WITHDRAWN: "warn",
    State.EXPIRED: "warn",
}


@register.filter
def state_pill(state: str) -> str:
    tone = _STATE_TONES.get(state, "quiet")
    return format_html('<span class="pill {}">{}</span>', tone, State(state).label)


@register.filter
def local_time(moment: datetime | None) -> str:
    """Shown in UTC, and in the reader's own time zone where scripts run."""
    if not moment:
        return "–"
    shown = format_date(moment, "j M Y, H:i")
    return format_html('<time datetime="{}" data-local>{} UTC</time>', moment.isoformat(), shown)


@register.simple_tag
def once() -> str:
    """For a form with no CSRF token, so that sending it twice acts once."""
    return format_html('<input type="hidden" name="once" value="{}">', secrets.token_urlsafe())
